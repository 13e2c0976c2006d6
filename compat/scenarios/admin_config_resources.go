package scenarios

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

func configResourceScenarios() []Scenario {
	return []Scenario{{Name: "list-config-resources/types", Run: func(s *session.Session) {
		s.CreateTopic("a", 1)
		listConfigResources(s, 0)
		for _, types := range [][]int8{nil, {2}, {4, 2, 4}, {8}, {16, 32}, {2, 0}, {3}} {
			s.Note("types %v", types)
			listConfigResources(s, 1, types...)
		}
	}}}
}

// listConfigResources records the session's topics, and the home broker for all brokers.
func listConfigResources(s *session.Session, version int16, types ...int8) {
	req := kmsg.NewPtrListConfigResourcesRequest()
	req.Version, req.ResourceTypes = version, types
	s.DoPart(req, func(response kmsg.Response) {
		resp := response.(*kmsg.ListConfigResourcesResponse)
		for i, r := range resp.ConfigResources {
			if kmsg.ConfigResourceType(r.Type) != kmsg.ConfigResourceTypeTopic && r.Name == strconv.Itoa(int(s.Home())) {
				resp.ConfigResources[i].Name = "<broker>"
			}
		}
		resp.ConfigResources = slices.DeleteFunc(resp.ConfigResources, func(r kmsg.ListConfigResourcesResponseConfigResource) bool {
			return r.Name != "<broker>" && !s.Owns(r.Name)
		})
		if len(resp.ConfigResources) == 0 {
			resp.ConfigResources = nil
		}
	})
}
