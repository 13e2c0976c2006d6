package kafkacli

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/config"
)

func resetScenarios() []string {
	return []string{"to-earliest", "to-latest", "to-current", "to-offset", "shift-by", "to-datetime", "by-duration", "from-file"}
}

func (c *call) resetOffsets(groups []string) error {
	if len(c.among("dry-run", "execute")) == 0 {
		c.logf("WARN: No action will be performed as the --execute option is missing. In version 5.0, this command will require either " +
			"--dry-run or --execute to be specified. You should add the --dry-run option explicitly if you are scripting this command " +
			"and want to keep the current default behavior without prompting.\n")
	}
	var rows [][]any
	for _, id := range groups {
		offsets, err := c.resetGroup(id)
		if err != nil {
			return err
		}
		rows = append(rows, resetRows(id, offsets)...)
	}
	return c.printResets(rows)
}

func resetRows(id string, offsets map[partition]int64) (rows [][]any) {
	for _, p := range inOrder(offsets) {
		rows = append(rows, []any{id, p.topic, p.index, offsets[p]})
	}
	return rows
}

func (c *call) printResets(rows [][]any) error {
	if !c.has("export") {
		c.printf("\n%s", table{{"GROUP", 15, true}, {"TOPIC", 15, true}, {"PARTITION", 10, true}, {"NEW-OFFSET", 0, true}}.format(rows))
		return nil
	}
	var records [][]string
	for _, row := range rows {
		record := []string{fmt.Sprint(row[0]), fmt.Sprint(row[1]), fmt.Sprint(row[2]), fmt.Sprint(row[3])}
		if len(c.texts("group")) == 1 {
			record = record[1:]
		}
		records = append(records, record)
	}
	return csv.NewWriter(c.out).WriteAll(append(records, nil))
}

func (c *call) resetGroup(id string) (map[partition]int64, error) {
	switch g, err := c.describeGroup(id); {
	case errors.Is(err, kerr.GroupIDNotFound):
	case err != nil:
		return nil, err
	case g.state != "Empty" && g.state != "Dead":
		c.printError("Assignments can only be reset if the group '%s' is inactive, but the current state is %s.", id, g.state)
		return nil, nil
	}
	committed, err := c.committed(id)
	if err != nil {
		return nil, err
	}
	offsets, err := c.newOffsets(id, committed)
	if err != nil || !c.has("execute") || len(offsets) == 0 {
		return offsets, err
	}
	commit := kadm.Offsets{}
	for p, offset := range offsets {
		commit.AddOffset(p.topic, p.index, offset, -1)
	}
	return offsets, c.admin.CommitAllOffsets(c.ctx, id, commit)
}

func (c *call) newOffsets(id string, committed map[partition]kadm.Offset) (map[partition]int64, error) {
	leaders, leadersErr := c.leaders()
	chosen, namedErr := c.namedPartitions(leaders)
	wanted, planErr := c.resetPlan(id)
	if c.has("from-file") {
		for _, p := range inOrder(wanted) {
			if c.has("topic") && cmp.Or(leadersErr, namedErr) == nil && !slices.Contains(chosen, p) {
				return nil, rejectf("%s would also reset %s, which --topic leaves out", c.text("from-file"), p)
			}
		}
		chosen = inOrder(wanted)
	} else if c.has("all-topics") {
		chosen = inOrder(committed)
	}
	if err := cmp.Or(leadersErr, namedErr, planErr, checkLed(chosen, leaders)); err != nil {
		return nil, err
	}
	starts, startsErr := c.allOffsets(chosen, earliest)
	ends, endsErr := c.allOffsets(chosen, latest)
	switch err := cmp.Or(startsErr, endsErr); {
	case err != nil || c.has("to-earliest"):
		return starts, err
	case c.has("to-datetime") || c.has("by-duration"):
		return c.offsetsByTime(chosen, ends)
	}
	offsets := maps.Clone(ends)
	for _, p := range chosen {
		switch current, has := committed[p]; {
		case c.has("to-current") && has && current.At >= 0:
			offsets[p] = current.At
		case c.has("shift-by") && !has:
			return nil, usagef("Cannot shift offset for partition %s since there is no current committed offset", p)
		case c.has("shift-by"):
			offsets[p] = c.within(p, current.At+c.number("shift-by", 0), starts[p], ends[p])
		case c.has("to-offset") || c.has("from-file"):
			offsets[p] = c.within(p, c.number("to-offset", wanted[p]), starts[p], ends[p])
		}
	}
	return offsets, nil
}

func checkLed(chosen []partition, leaders map[partition]int32) error {
	var missing, leaderless []string
	for _, p := range chosen {
		if leader, exists := leaders[p]; p.index < 0 {
			return kerr.UnknownTopicOrPartition
		} else if !exists {
			missing = append(missing, p.String())
		} else if leader < 0 {
			leaderless = append(leaderless, p.String())
		}
	}
	if missing != nil {
		return refusal(kerr.UnknownTopicOrPartition.Code, new(`The partitions "`+strings.Join(missing, ",")+`" do not exist`))
	} else if leaderless != nil {
		return refusal(kerr.LeaderNotAvailable.Code, new(`The partitions "`+strings.Join(leaderless, ",")+`" have no leader`))
	}
	return nil
}

func (c *call) within(p partition, offset, start, end int64) int64 {
	if offset > end {
		c.logf("WARN New offset (%d) is higher than latest offset for topic partition %s. Value will be set to %d.\n", offset, p, end)
	} else if offset < start {
		c.logf("WARN New offset (%d) is lower than earliest offset for topic partition %s. Value will be set to %d.\n", offset, p, start)
	}
	return min(max(offset, start), end)
}

func (c *call) offsetsByTime(chosen []partition, ends map[partition]int64) (map[partition]int64, error) {
	at, err := parseDateTime(c.text("to-datetime"))
	if c.has("by-duration") {
		ago, ok := config.ParseJavaDuration(c.text("by-duration"))
		if !ok {
			return nil, usagef("--by-duration %q must have the form PnDTnHnMnS", c.text("by-duration"))
		}
		at, err = time.Now().Add(-ago), nil
	}
	if err != nil {
		return nil, err
	}
	offsets, err := c.allOffsets(chosen, max(at.UnixMilli(), 0))
	for _, p := range inOrder(offsets) {
		if offsets[p] < 0 {
			c.printf("\nWarn: Partition %d from topic %s is empty. Falling back to latest known offset.\n", p.index, p.topic)
			offsets[p] = ends[p]
		}
	}
	return offsets, err
}

// parseDateTime takes a time without a zone as UTC.
func parseDateTime(text string) (time.Time, error) {
	for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
		if at, err := time.Parse("2006-01-02T15:04:05"+zone, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, usagef("--to-datetime %q must have the form YYYY-MM-DDThh:mm:ss.sss", text)
}

// resetPlan reads a group's lines of --from-file.
func (c *call) resetPlan(id string) (map[partition]int64, error) {
	if !c.has("from-file") {
		return nil, nil
	}
	text, err := os.ReadFile(c.text("from-file"))
	if err != nil {
		return nil, rejection{err}
	}
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(text), "\ufeff"))).ReadAll()
	if err != nil {
		return nil, rejectf("%s: %w", c.text("from-file"), err)
	}
	plan := map[partition]int64{}
	for i, record := range records {
		if len(record) == 3 && len(c.texts("group")) == 1 {
			record = append([]string{id}, record...)
		}
		var index int32
		var offset int64
		if n, _ := fmt.Sscanln(strings.Join(record[min(2, len(record)):], " "), &index, &offset); n != 2 || len(record) != 4 {
			return nil, rejectf("%s, record %d: expected GROUP,TOPIC,PARTITION,OFFSET, where one --group may stand for GROUP", c.text("from-file"), i+1)
		}
		if record[0] == id {
			plan[partition{record[1], index}] = offset
		}
	}
	if len(plan) == 0 {
		c.printError("No reset plan for group %s found.", id)
	}
	return plan, nil
}
