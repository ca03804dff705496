package manifest

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"
	"unicode"
)

// What these accept is written into unit files, sysctl files and MIME headers as it is.
var (
	isUnitName = matcher(`^\w[-\w:.@]{0,239}$`) // systemd takes 255 characters, suffix included
	isImage    = matcher(`^\w[-\w.:/@]*$`)
	isVariable = matcher(`^[A-Za-z_]\w*$`)
	isFileMode = matcher(`^0?[0-7]{3,4}$`)
	isFileName = matcher(`^\w[-\w.+ ]*$`)
	isSysctl   = matcher(`^\w[-\w./*]* *=[\t -~]*$`)
	isOption   = matcher(`^[!-~]+$`)
)

func (e *Errors) checkCustomisation(d document, hooks []Hook, assets []FileAsset, sysctls []string) {
	for i, hook := range hooks {
		e.checkHook(d, item("spec.hooks", i), hook)
	}
	for i, asset := range assets {
		e.checkFileAsset(d, item("spec.fileAssets", i), asset)
	}
	for i, line := range sysctls {
		e.checkForm(d, item("spec.sysctlParameters", i), line, isSysctl, "one line of the form key=value")
	}
}

func (e *Errors) checkGroupCustomisation(g *InstanceGroup) {
	e.checkCustomisation(g.document, g.Spec.Hooks, g.Spec.FileAssets, g.Spec.SysctlParameters)
	for i, part := range g.Spec.AdditionalUserData {
		e.checkUserData(g.document, item("spec.additionalUserData", i), part)
	}
	for i, mount := range g.Spec.VolumeMounts {
		at := item("spec.volumeMounts", i)
		e.checkPath(g.document, at+".device", mount.Device)
		e.checkPath(g.document, at+".path", mount.Path)
		for j, option := range mount.MountOptions {
			e.checkForm(g.document, item(at+".mountOptions", j), option, isOption, "a mount option")
		}
	}
}

func (e *Errors) checkHook(d document, at string, hook Hook) {
	const unit = "the name of a systemd unit"
	if hook.Name != "" {
		e.checkForm(d, at+".name", hook.Name, isUnitName, unit)
	}
	for i, name := range hook.Requires {
		e.checkForm(d, item(at+".requires", i), name, isUnitName, unit)
	}
	for i, name := range hook.Before {
		e.checkForm(d, item(at+".before", i), name, isUnitName, unit)
	}
	switch {
	case hook.Disabled && hook.Name == "":
		e.add(d, at+".name", "is required, to say which unit to stop")
	case hook.Disabled:
	case (hook.Manifest == "") == (hook.ExecContainer == nil):
		e.add(d, at, "needs either manifest or execContainer")
	case hook.UseRawManifest && hook.ExecContainer != nil:
		e.add(d, at+".useRawManifest", "cannot be combined with execContainer")
	case hook.UseRawManifest && len(hook.Requires)+len(hook.Before) > 0:
		e.add(d, at+".useRawManifest", "cannot be combined with requires or before; write them in the manifest")
	}
	if container := hook.ExecContainer; container != nil {
		e.checkForm(d, at+".execContainer.image", container.Image, isImage, "the name of an image")
		for _, name := range sortedKeys(container.Environment) {
			e.checkForm(d, child(at+".execContainer.environment", name), name, isVariable, "the name of a variable")
		}
	}
}

func (e *Errors) checkFileAsset(d document, at string, asset FileAsset) {
	switch {
	case asset.Path != fileAssetFolder+asset.Name:
		e.checkPath(d, at+".path", asset.Path)
	case asset.Name == "":
		e.add(d, at, "needs a name or a path")
	default:
		e.checkPath(d, at+".name", asset.Path)
	}
	e.checkForm(d, at+".mode", asset.Mode, isFileMode, "an octal mode such as 0644")
	if !asset.IsBase64 {
		return
	}
	if _, err := base64.StdEncoding.DecodeString(asset.Content); err != nil {
		e.add(d, at+".content", "is not base64: %v", err)
	}
}

func (e *Errors) checkUserData(d document, at string, part UserData) {
	e.checkForm(d, at+".name", part.Name, isFileName, "a file name")
	e.checkWord(d, at+".type", part.Type,
		"text/x-shellscript", "text/cloud-config", "text/cloud-config-archive", "text/cloud-boothook",
		"text/x-include-url", "text/x-include-once-url", "text/part-handler", "text/upstart-job")
}

func (e *Errors) checkPath(d document, at, file string) {
	plain := func(file string) bool {
		return path.IsAbs(file) && file != "/" && file == path.Clean(file) && !strings.ContainsFunc(file, unicode.IsControl)
	}
	e.checkForm(d, at, file, plain, "a plain absolute path")
}

// checkForm reports a value that valid rejects. what describes the values that it takes.
func (e *Errors) checkForm(d document, at, value string, valid func(string) bool, what string) {
	if !valid(value) {
		e.add(d, at, "%q is not %s", value, what)
	}
}

func (e *Errors) checkWord(d document, at, value string, words ...string) {
	if !slices.Contains(words, value) {
		e.add(d, at, "%v", notOneOf(value, words))
	}
}
