package faultcli

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/testing/controls"
)

const allClients = "clients"

func (c *client) linkCommands() []*cobra.Command {
	const ends = `PEER is another broker's id, or "clients".`
	choices := []choices{c.brokersAnd(), c.brokersAnd(allClients)}
	return []*cobra.Command{
		command{
			use: "cut-link BROKER PEER", short: "Let nothing pass a link, as with a pulled cable", long: ends,
			example: "  ottla fault cut-link 1 2\n  ottla fault cut-link 1 clients", choices: choices, run: c.changeLink("cut"),
		}.build(),
		command{
			use: "delay-link BROKER PEER DURATION", short: "Add a delay to each round trip over a link", long: ends,
			example: "  ottla fault delay-link 1 clients 200ms", choices: choices, run: c.changeLink("delay"),
		}.build(),
		command{use: "mend-link BROKER PEER", short: "End a link's cut or delay", long: ends, choices: choices, run: c.changeLink("mend")}.build(),
		command{use: "mend-links", short: "Mend every link", run: func(cmd *cobra.Command, _ []string) error {
			return c.quietly(cmd, request{method: http.MethodDelete, path: "/api/links"})
		}}.build(),
	}
}

func (c *client) changeLink(verb string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		link, err := parseLink(args[0], args[1])
		if err == nil && len(args) > 2 {
			link.DelayMs, err = parseMilliseconds(args[2])
		}
		if err != nil {
			return err
		}
		return c.quietly(cmd, request{method: http.MethodPost, path: "/api/links/" + verb, body: link})
	}
}

// parseLink takes the ends in either order.
func parseLink(broker, peer string) (link controls.Link, err error) {
	if broker == allClients {
		broker, peer = peer, broker
	}
	if link.Broker, err = parseID("broker", broker); err == nil && peer != allClients {
		link.Peer, err = parseOptionalBroker(peer)
	}
	if err != nil {
		return link, fmt.Errorf("%w; a link joins a broker to another, or to %s", err, allClients)
	}
	return link, nil
}

// parseMilliseconds refuses what the API would take for a duration that was left out.
func parseMilliseconds(text string) (int64, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Millisecond {
		return 0, fmt.Errorf("%q is not a duration of 1ms or more, such as 200ms or 5s", text)
	}
	return d.Milliseconds(), nil
}
