package awstest

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// element is a part of a reply in XML.
type element struct {
	XMLName  xml.Name
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

func parse(data []byte) (*element, error) {
	root := new(element)
	return root, xml.Unmarshal(data, root)
}

func (e *element) bytes() []byte {
	data, _ := xml.Marshal(e) // What was parsed can be printed.
	return data
}

func (e *element) child(name string) *element {
	if i := slices.IndexFunc(e.Children, func(c *element) bool { return c.XMLName.Local == name }); i >= 0 {
		return e.Children[i]
	}
	return nil
}

func (e *element) set(name, text string) {
	if e.child(name) == nil {
		e.Children = append(e.Children, &element{XMLName: xml.Name{Local: name}})
	}
	e.child(name).Text = text
}

var itemNames = []string{"item", "member", "HostedZone", "ResourceRecordSet", "ResourceRecord", "VPC"}

func (e *element) isList() bool {
	return len(e.Children) > 0 && !slices.ContainsFunc(e.Children, func(c *element) bool { return !slices.Contains(itemNames, c.XMLName.Local) })
}

// dropField spares lists, their items and the envelope: without those a reply is not incomplete, but untrue.
func (e *element) dropField(n int) {
	var drops []func()
	var walk func(e *element, inItem bool)
	walk = func(e *element, inItem bool) {
		for i, c := range e.Children {
			if inItem && !e.isList() && !c.isList() {
				drops = append(drops, func() { e.Children = slices.Delete(e.Children, i, i+1) })
			}
			walk(c, inItem || slices.Contains(itemNames, c.XMLName.Local))
		}
	}
	if walk(e, false); len(drops) > 0 {
		drops[n%len(drops)]()
	}
}

// pagings says how each service asks for, and announces, a further page.
var pagings = map[string]struct{ param, token, flag string }{
	"ec2":                  {"NextToken", "nextToken", ""},
	"autoscaling":          {"NextToken", "NextToken", ""},
	"elasticloadbalancing": {"Marker", "NextMarker", ""},
	"iam":                  {"Marker", "Marker", "IsTruncated"},
	"route53":              {"marker", "NextMarker", "IsTruncated"},
}

var (
	unpaged = regexp.MustCompile(`^Get|Attributes?$|^Describe(Addresses|KeyPairs|AvailabilityZones|Regions|Tags|TargetHealth)$|ByName$`)
	// byID finds the requests that name each resource, which are answered in one piece.
	byID = regexp.MustCompile(`(Id|Name|Names\.member|Arns\.member)\.1=`)
)

func (a *Account) shorten(call Call, reply *element) {
	if call.Writes() || unpaged.MatchString(call.Action) || byID.MatchString(call.Body) {
		return
	}
	result := cmp.Or(reply.child(call.Action+"Result"), reply)
	i := slices.IndexFunc(result.Children, (*element).isList)
	if i < 0 {
		return
	}
	list, paging := result.Children[i], pagings[call.Service]
	first, rest := list.Children[:len(list.Children)/2], list.Children[len(list.Children)/2:]
	if call.Action == "ListResourceRecordSets" { // Its next page starts at a name.
		if len(first) == 0 {
			return
		}
		result.set("NextRecordName", strings.TrimSpace(rest[0].child("Name").Text))
		result.set("NextRecordType", strings.TrimSpace(rest[0].child("Type").Text))
	} else {
		token := fmt.Sprint("short-page-", len(a.pages))
		list.Children = rest
		a.pages[token] = reply.bytes()
		result.set(paging.token, token)
	}
	if list.Children = first; paging.flag != "" {
		result.set(paging.flag, "true")
	}
}
