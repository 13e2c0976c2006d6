// Package api answers Kafka requests. Each handler adapts one API's versions
// to one domain call and maps its errors; the rules live in the packages it
// calls. A Handler is safe for concurrent use.
package api

import (
	"log/slog"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
)

// A Handler serves every API of one broker.
type Handler struct {
	config     *config.Config
	controller *controller.Controller
	groups     *group.Coordinator
	logger     *slog.Logger
}

// image returns the newest metadata that this broker has acted on.
func (h *Handler) image() *metadata.Image { return h.controller.Image() }
