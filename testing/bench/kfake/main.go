// Command kfake serves franz-go's in-memory fake of a broker at the given address, for the benchmark.
package main

import (
	"fmt"
	"log"
	"net"
	"os"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	listen := func(network, _ string) (net.Listener, error) { return net.Listen(network, os.Args[1]) }
	if _, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ListenFn(listen), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1)); err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	select {}
}
