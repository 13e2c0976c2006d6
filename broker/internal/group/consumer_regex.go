package group

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/pattern"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// minResolveInterval keeps a busy controller from making a group match all topics without pause.
const minResolveInterval = 250 * time.Millisecond

// A resolution is the latest matching of a group's expressions against the topics.
type resolution struct {
	running      bool
	imageVersion uint64
	at           time.Time
}

// maxRegexParts leaves room for a list of names as long as a request's string.
const maxRegexParts = 50_000

func compileRegex(expression string) (*regexp.Regexp, error) {
	compiled, err := pattern.Compile(expression, maxRegexParts)
	if err != nil {
		return nil, protocol.Errorf(kerr.InvalidRegularExpression, "cannot subscribe to this expression: %w", err)
	}
	return compiled, nil
}

// matchTopics stops early if ctx ends.
func matchTopics(ctx context.Context, image *metadata.Image, expression string, mayDescribe func(string) bool) (names []string) {
	compiled, err := compileRegex(expression)
	if err != nil {
		return nil
	}
	for topic := range image.Topics() {
		if ctx.Err() != nil {
			break
		}
		if len(compiled.FindString(topic.Name)) == len(topic.Name) && mayDescribe(topic.Name) {
			names = append(names, topic.Name)
		}
	}
	slices.Sort(names)
	return names
}

// resolveRegexes starts a resolution if an expression is new, or if topics or ACLs
// may have changed. It runs beside the shard, with the rights of the member that
// happened to cause it.
func (g *consumerGroup) resolveRegexes(step *coordinator.Step, mayDescribe func(string) bool) {
	if len(g.regexUsers) == 0 || g.resolution.running {
		return
	}
	image := g.image()
	isCurrent := image.Version == g.resolution.imageVersion || step.Now.Sub(g.resolution.at) < minResolveInterval
	if isCurrent && len(g.resolved) == len(g.regexUsers) {
		return
	}
	g.resolution = resolution{true, image.Version, step.Now}
	expressions := slices.Sorted(maps.Keys(g.regexUsers))
	step.Go(func(ctx context.Context) func(*coordinator.Step) {
		matches := make([][]string, len(expressions))
		for i, expression := range expressions {
			matches[i] = matchTopics(ctx, image, expression, mayDescribe)
		}
		return func(step *coordinator.Step) {
			if g.resolution.running = false; g.shard.consumerGroups[g.id] == g {
				g.applyMatches(step, expressions, matches)
			}
		}
	})
}

func (g *consumerGroup) applyMatches(step *coordinator.Step, expressions []string, matches [][]string) {
	image, reason := g.image(), ""
	for i, expression := range expressions {
		old, wasResolved := g.resolved[expression]
		if g.regexUsers[expression] == 0 || wasResolved && slices.Equal(old, matches[i]) {
			continue
		}
		if _, err := step.Build(g.regexRecord(expression, matches[i])); err != nil {
			g.shard.config.Logger.Warn("an expression matches too many topics to store; raise message.max.bytes", "group", g.id, "topics", len(matches[i]))
			matches[i] = old
		}
		count(g.subscribed, -1, old...)
		count(g.subscribed, +1, matches[i]...)
		g.resolved[expression] = matches[i]
		g.note(g.regexRecord(expression, matches[i]))
		// A deleted topic changes the hash, and needs no second epoch.
		surviving := without(old, func(name string) bool { return image.Topic(name) == nil })
		if !slices.Equal(surviving, matches[i]) || !wasResolved && g.hasUnwantedTargets(expression) {
			reason = "an expression matches other topics"
		}
	}
	g.hashedVersion = 0
	g.advance(step, reason)
	g.flush(step)
}

// hasUnwantedTargets finds partitions that members gave up as they changed to this expression, and that nobody else has got.
func (g *consumerGroup) hasUnwantedTargets(expression string) bool {
	for _, m := range g.members {
		if m.profile.regex != expression {
			continue
		}
		subscribes := g.subscribes(m)
		if slices.ContainsFunc(m.target, func(p protocol.PartitionID) bool { return !subscribes(p) }) {
			return true
		}
	}
	return false
}

func (g *consumerGroup) dropUnusedRegex(expression string) {
	if topics, isResolved := g.resolved[expression]; isResolved && g.regexUsers[expression] == 0 {
		count(g.subscribed, -1, topics...)
		delete(g.resolved, expression)
		g.note(g.tombstone(consumerRegexType, expression))
	}
}
