// Package overload tests that a real broker with 512 MiB outlasts the worst that
// clients can do, while a well-behaved one carries on. It needs Linux, stays on
// loopback, and runs only when asked:
//
//	go test ./testing/overload -v -each 5s
package overload
