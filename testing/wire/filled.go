package wire

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Filled returns a request that parses, in which every string is "t", every
// number is 1, and every array has count elements.
func Filled(key kmsg.Key, version int16, count int) kmsg.Request {
	req := key.Request()
	fill(reflect.ValueOf(req).Elem(), count)
	req.SetVersion(version)
	if fetch, ok := req.(*kmsg.FetchRequest); ok {
		dropLaterTags(fetch)
	}
	return req
}

// dropLaterTags unsets what kmsg would write at any flexible version.
func dropLaterTags(req *kmsg.FetchRequest) {
	if req.Version < 15 {
		req.ReplicaState.Default()
	}
	unset := kmsg.NewFetchRequestTopicPartition()
	for _, t := range req.Topics {
		for i := range t.Partitions {
			if req.Version < 17 {
				t.Partitions[i].ReplicaDirectoryID = unset.ReplicaDirectoryID
			}
			if req.Version < 18 {
				t.Partitions[i].HighWatermark = unset.HighWatermark
			}
		}
	}
}

func fill(v reflect.Value, count int) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("t")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), count, count))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), count)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), count)
			}
		}
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}
