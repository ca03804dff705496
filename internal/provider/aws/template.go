package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const (
	kindTemplate = "launch template"
	// describedAs starts a version's description. The node revision follows, and then a hash of the content,
	// which also changes with the network: a new security group, or other addresses of the load balancer.
	describedAs = "prusik revision "
)

var noTemplate = []string{"InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException", "InvalidLaunchTemplateId.VersionNotFound"}

// templateVersion is the version of a group's launch template that launches one node revision.
type templateVersion struct{ template, number, revision string }

// versionFor returns the template version for a node, and makes it, and the template, if need be.
func (p *Provider) versionFor(ctx context.Context, node revision.Node) (templateVersion, error) {
	data, err := p.templateData(ctx, node)
	if err != nil {
		return templateVersion{}, err
	}
	content, err := json.Marshal(data)
	if err != nil {
		return templateVersion{}, err
	}
	description := fmt.Sprintf("%s%s %.12s", describedAs, node.ID(), digest(string(content)))
	name := p.groupName(node.Group, roleOf(node))
	version, err := p.versions.at(description).get(func() (templateVersion, error) {
		lock := p.templateLocks.at(node.Group)
		lock.Lock()
		defer lock.Unlock()
		template, made, err := p.ensureTemplate(ctx, &ec2.CreateLaunchTemplateInput{
			LaunchTemplateName: &name, VersionDescription: &description, LaunchTemplateData: data,
			TagSpecifications: tagged(ec2types.ResourceTypeLaunchTemplate, p.groupTags(node)),
		})
		if err != nil || made {
			return templateVersion{template, "1", node.ID()}, err
		}
		number, err := p.ensureVersion(ctx, template, description, data)
		return templateVersion{template, strconv.FormatInt(number, 10), node.ID()}, err
	})
	if err != nil {
		return version, fmt.Errorf("putting revision %s into %s %s: %w", node.ID(), kindTemplate, name, err)
	}
	return version, nil
}

var errUnlisted = errors.New("AWS does not list it")

func unlisted(err error) bool { return errors.Is(err, errUnlisted) }

// ensureTemplate returns the ID of the template, and whether this call made it. Names are unique, so a repeat cannot make a second one.
func (p *Provider) ensureTemplate(ctx context.Context, create *ec2.CreateLaunchTemplateInput) (id string, made bool, err error) {
	err = repeat(ctx, consistencyLimit, func() error {
		found, err := p.templates(ctx, where("launch-template-name", *create.LaunchTemplateName))
		switch {
		case err != nil:
			return err
		case len(found) == 0:
			out, err := p.ec2.CreateLaunchTemplate(ctx, create)
			if ignore(err, "InvalidLaunchTemplateName.AlreadyExistsException") != nil {
				return err
			}
			if err == nil && out.LaunchTemplate != nil {
				id = aws.ToString(out.LaunchTemplate.LaunchTemplateId)
				made = id != ""
			}
		case !p.owns(tagMap(found[0].Tags)):
			return p.foreign(kindTemplate, *create.LaunchTemplateName)
		default:
			id = aws.ToString(found[0].LaunchTemplateId)
		}
		if id == "" {
			return errUnlisted
		}
		return nil
	}, unlisted)
	return id, made, err
}

func (p *Provider) ensureVersion(ctx context.Context, template, description string, data *ec2types.RequestLaunchTemplateData) (int64, error) {
	var versions []ec2types.LaunchTemplateVersion
	err := eventually(ctx, func() (err error) {
		versions, err = p.templateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &template, MaxResults: new(int32(200))})
		return err
	}, noTemplate...)
	if err != nil {
		return 0, err
	}
	var newest int64
	for _, v := range versions {
		if aws.ToString(v.VersionDescription) == description && v.VersionNumber != nil {
			return *v.VersionNumber, nil
		}
		newest = max(newest, aws.ToInt64(v.VersionNumber))
	}
	out, err := p.ec2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &template, VersionDescription: &description, LaunchTemplateData: data,
		ClientToken: new(digest(template, description, strconv.FormatInt(newest, 10))),
	})
	if err != nil {
		return 0, err
	}
	if out.LaunchTemplateVersion == nil || out.LaunchTemplateVersion.VersionNumber == nil {
		return 0, errors.New("AWS did not give the new version's number")
	}
	return *out.LaunchTemplateVersion.VersionNumber, nil
}

// revisionOf returns the node revision of a template version, or "" if prusik did not make it.
func (p *Provider) revisionOf(ctx context.Context, template, number string) (string, error) {
	version, err := p.versions.at(template + " " + number).get(func() (templateVersion, error) {
		found, err := p.templateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &template, Versions: []string{number}})
		version := templateVersion{template: template, number: number}
		for _, v := range found {
			if rest, ok := strings.CutPrefix(aws.ToString(v.VersionDescription), describedAs); ok {
				version.revision, _, _ = strings.Cut(rest, " ")
			}
		}
		return version, err
	})
	return version.revision, ignore(err, noTemplate...)
}

func (p *Provider) templateVersions(ctx context.Context, query *ec2.DescribeLaunchTemplateVersionsInput) ([]ec2types.LaunchTemplateVersion, error) {
	return allPages(ctx, ec2.NewDescribeLaunchTemplateVersionsPaginator(p.ec2, query), func(page *ec2.DescribeLaunchTemplateVersionsOutput) []ec2types.LaunchTemplateVersion {
		return page.LaunchTemplateVersions
	})
}

func (p *Provider) templates(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.LaunchTemplate, error) {
	pages := ec2.NewDescribeLaunchTemplatesPaginator(p.ec2, &ec2.DescribeLaunchTemplatesInput{Filters: filters, MaxResults: new(int32(200))})
	found, err := allPages(ctx, pages, func(page *ec2.DescribeLaunchTemplatesOutput) []ec2types.LaunchTemplate { return page.LaunchTemplates })
	if err != nil {
		return nil, fmt.Errorf("listing launch templates: %w", err)
	}
	return found, nil
}

// checkTemplates refuses in the preview what versionFor would refuse halfway through an update.
func (p *Provider) checkTemplates(ctx context.Context, set *manifest.Set) error {
	for names := range slices.Chunk(p.groupNames(set), 200) { // a call takes 200 values in its filters
		found, err := p.templates(ctx, where("launch-template-name", names...))
		if err != nil {
			return err
		}
		for _, template := range found {
			if !p.owns(tagMap(template.Tags)) {
				return p.foreign(kindTemplate, aws.ToString(template.LaunchTemplateName))
			}
		}
	}
	return nil
}

func (p *Provider) deleteTemplate(ctx context.Context, template ec2types.LaunchTemplate) error {
	_, err := p.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: template.LaunchTemplateId})
	p.versions.values.Clear()
	return ignore(err, noTemplate...)
}
