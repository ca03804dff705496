package revision

// EC2 is what an instance on AWS is launched with, resolved: a change of any of it replaces instances.
type EC2 struct {
	// ImageID is what Machine.Image meant when the revision was built.
	ImageID string `json:"imageID"`
}

// facts names each setting in the manifest's words. A nil EC2 has none.
func (e *EC2) facts() map[string]string {
	if e == nil {
		return nil
	}
	return map[string]string{"image ID": e.ImageID}
}
