package protocol

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/testing/wire"
)

func TestALayoutCoversExactlyItsRequest(t *testing.T) {
	for api := range APIs() {
		for version := api.Min; version <= api.Max; version++ {
			for count := range 4 {
				req := wire.Filled(api.Key, version, count)
				body, layout := req.AppendTo(nil), layoutOf(api.Key, version)
				m := measurer{Reader: kbin.Reader{Src: body}, flexible: req.IsFlexible()}
				if m.walk(layout, 0); !m.Ok() || len(m.Src) > 0 {
					t.Errorf("%s v%d with arrays of %d: %d bytes are left, and the walk's success is %v", api.Key.Name(), version, count, len(m.Src), m.Ok())
				}
				if _, err := measure(layout, req.IsFlexible(), body[:max(len(body)-1, 0)]); err == nil && len(body) > 0 {
					t.Errorf("%s v%d with arrays of %d passes without its last byte", api.Key.Name(), version, count)
				}
			}
		}
	}
}
