package controller

import (
	"cmp"
	"context"

	"github.com/ottla/ottla/controller/metadata"
)

const producerIDBlockSize = 1000

// AllocateProducerIDs gives a broker count ids from first on, which nobody else
// will ever be given (KIP-730).
func (c *Controller) AllocateProducerIDs(ctx context.Context, brokerID int32, brokerEpoch int64) (first int64, count int32, err error) {
	a, err := c.ask(ctx, call{ProducerIDs: &Life{brokerID, brokerEpoch}})
	if err != nil {
		return 0, 0, err
	}
	return a.Number, producerIDBlockSize, nil
}

func (c *Controller) reserveProducerIDs(ctx context.Context, broker Life) (first int64, err error) {
	block, err := submit(ctx, c, func(image *metadata.Image) ([]metadata.Record, producerIDBlock) {
		return allocateProducerIDs(image, broker.ID, broker.Epoch)
	})
	return block.first, cmp.Or(err, block.refusal)
}

type producerIDBlock struct {
	first   int64
	refusal error
}

func allocateProducerIDs(image *metadata.Image, brokerID int32, brokerEpoch int64) ([]metadata.Record, producerIDBlock) {
	if err := checkBrokerEpoch(image, brokerID, brokerEpoch); err != nil {
		return nil, producerIDBlock{refusal: err}
	}
	records := []metadata.Record{{ReserveProducerIDs: new(image.NextProducerID + producerIDBlockSize)}}
	return records, producerIDBlock{first: image.NextProducerID}
}
