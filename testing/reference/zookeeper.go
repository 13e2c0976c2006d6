package reference

import (
	"context"
	"embed"
	"io/fs"
)

//go:embed zookeeper/pom.xml
var zooKeeperEra embed.FS

// InstallZooKeeperEra resolves the jars of Kafka 3.9, the last release that runs
// with ZooKeeper, and of its ZooKeeper, unless the cache has them.
func InstallZooKeeperEra(ctx context.Context) (Classpath, error) {
	project, err := fs.Sub(zooKeeperEra, "zookeeper")
	if err != nil {
		return "", err
	}
	return Build(ctx, "zookeeper-era", project)
}
