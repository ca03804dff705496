package manifest

import "testing"

func TestSchemaIsWellFormed(t *testing.T) {
	for name, typ := range schema() {
		if len(typ.fields) == 0 && name != "Empty" {
			t.Errorf("type %s is used but not declared", name)
		}
		for _, f := range typ.fields {
			if typ.field(f.name) != f {
				t.Errorf("%s.%s is declared twice", name, f.name)
			}
			for provider, v := range f.verdicts {
				if v.reason == "" || provider != CloudAWS && provider != CloudLocal {
					t.Errorf("%s.%s has an unknown verdict or provider", name, f.name)
				}
			}
			if f.typ.shape == scalarShape {
				_, _ = f.typ.scalar(textNode("1")) // panics on an unknown scalar
			}
		}
	}
}
