package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

const canonical = "099720109477"

// imageOwners has every alias that kops has known, since old manifests still use them.
var imageOwners = map[string]string{
	"ubuntu": canonical,
	"amazon": "137112412989", "amazon.com": "137112412989",
	"debian": "136693071363", "debian11": "136693071363", "debian10": "136693071363", "debian9": "379101102735",
	"flatcar": "075585003325",
	"redhat":  "309956199498", "redhat.com": "309956199498",
	"rocky": "792107900819", "rockylinux": "792107900819",
	"kope.io": "383156758163", "kopeio": "383156758163",
	"coreos": "595879546273", "coreos.com": "595879546273",
	"centos": "679593333241",
}

// defaultImage names Canonical's newest Ubuntu 24.04. Canonical has another account in each partition.
func (p *Provider) defaultImage(ctx context.Context, arch string) (string, error) {
	_, partition, err := p.account(ctx)
	owner := cmp.Or(map[string]string{"aws-us-gov": "513442679011", "aws-cn": "837727238323"}[partition], canonical)
	return owner + "/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-" + arch + "-server-*", err
}

// image resolves an image as a manifest names it: ami-ID, ssm:PARAMETER, OWNER/NAME or a NAME in this account.
func (p *Provider) image(ctx context.Context, name string) (ec2types.Image, error) {
	image, err := p.images.at(name).get(func() (ec2types.Image, error) {
		query, err := p.imageQuery(ctx, name)
		if err != nil {
			return ec2types.Image{}, err
		}
		return p.newestImage(ctx, query)
	})
	if err == nil { // Check asks for it by its ID.
		_, _ = p.images.at(*image.ImageId).get(func() (ec2types.Image, error) { return image, nil })
	}
	if err != nil {
		return image, fmt.Errorf("looking up image %s in %s: %w", name, p.region, err)
	}
	return image, nil
}

func (p *Provider) imageQuery(ctx context.Context, name string) (*ec2.DescribeImagesInput, error) {
	if parameter, ok := strings.CutPrefix(name, "ssm:"); ok {
		out, err := p.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: &parameter})
		if err != nil {
			return nil, err
		}
		if out.Parameter == nil || !strings.HasPrefix(aws.ToString(out.Parameter.Value), "ami-") {
			return nil, errors.New("the parameter does not hold the ID of an image")
		}
		return &ec2.DescribeImagesInput{ImageIds: []string{*out.Parameter.Value}}, nil
	}
	if strings.HasPrefix(name, "ami-") {
		return &ec2.DescribeImagesInput{ImageIds: []string{name}}, nil
	}
	owner, pattern, ok := strings.Cut(name, "/")
	if !ok {
		owner, pattern = "self", name
	}
	return &ec2.DescribeImagesInput{
		Owners: []string{cmp.Or(imageOwners[owner], owner)}, Filters: []ec2types.Filter{where("name", pattern)},
		IncludeDeprecated: new(true), // Public images are deprecated after two years, and still launch.
	}, nil
}

func (p *Provider) newestImage(ctx context.Context, query *ec2.DescribeImagesInput) (ec2types.Image, error) {
	images, err := allPages(ctx, ec2.NewDescribeImagesPaginator(p.ec2, query), func(page *ec2.DescribeImagesOutput) []ec2types.Image { return page.Images })
	if ignore(err, "InvalidAMIID.NotFound", "InvalidAMIID.Unavailable") != nil {
		return ec2types.Image{}, err
	}
	images = slices.DeleteFunc(images, func(i ec2types.Image) bool { return i.State != ec2types.ImageStateAvailable })
	if len(images) == 0 {
		return ec2types.Image{}, errors.New("no such image is available to this account")
	}
	newest := slices.MaxFunc(images, func(a, b ec2types.Image) int {
		return cmp.Or(cmp.Compare(aws.ToString(a.CreationDate), aws.ToString(b.CreationDate)), cmp.Compare(aws.ToString(a.ImageId), aws.ToString(b.ImageId)))
	})
	if newest.ImageId == nil || newest.RootDeviceName == nil {
		return newest, errors.New("AWS describes it without an ID or a root device")
	}
	return newest, nil
}

// rootSize returns the size in GiB below which an image's root volume cannot go.
func rootSize(image ec2types.Image) int {
	for _, disk := range image.BlockDeviceMappings {
		if disk.Ebs != nil && aws.ToString(disk.DeviceName) == aws.ToString(image.RootDeviceName) {
			return int(aws.ToInt32(disk.Ebs.VolumeSize))
		}
	}
	return 0
}
