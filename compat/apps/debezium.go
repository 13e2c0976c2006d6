package apps

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	snapshotRows = 10
	changedRows  = 100
)

// debezium follows a table from its snapshot through inserts, updates and deletes.
func debezium(ctx context.Context, t *trial) error {
	db, err := t.startPostgres(ctx)
	if err != nil {
		return err
	}
	defer db.close()
	changes, err := t.newReader(t.prefix + "db.public.items")
	if err != nil {
		return err
	}
	defer changes.Close()
	table := history{script: "CREATE TABLE items (id int PRIMARY KEY, name text); ALTER TABLE items REPLICA IDENTITY FULL;"}
	for id := range snapshotRows {
		table.insert("r", id, "old")
	}
	if err := db.execute(ctx, table.script); err != nil {
		return err
	}
	w, err := t.startDebezium(ctx, db)
	if err != nil {
		return err
	}
	arrived := func(ctx context.Context) error { return changes.expect(ctx, showChange, table.events) }
	if err := w.await(ctx, "the snapshot", arrived); err != nil {
		return err
	}
	table.script = ""
	table.change()
	if err := db.execute(ctx, table.script); err != nil {
		return err
	}
	return w.await(ctx, "the changes", arrived)
}

func (t *trial) startDebezium(ctx context.Context, db *postgres) (*worker, error) {
	const converter = "org.apache.kafka.connect.json.JsonConverter"
	w, err := t.startWorker(ctx, "worker", map[string]string{
		"key.converter": converter, "key.converter.schemas.enable": "false",
		"value.converter": converter, "value.converter.schemas.enable": "false",
	})
	if err != nil {
		return nil, err
	}
	return w, w.create(ctx, t.prefix+"debezium", map[string]string{
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput",
		"database.hostname": db.host, "database.port": db.port, "database.dbname": postgresName,
		"database.user": postgresName, "database.password": db.password,
		"topic.prefix": t.prefix + "db", "topic.creation.default.partitions": "1",
		"topic.creation.default.replication.factor": strconv.Itoa(t.replicas()),
	})
}

// A history is SQL, and the events that it must cause, as showChange shows them.
type history struct {
	script string
	events []string
}

// change ends with an insert, after which nothing is outstanding.
func (h *history) change() {
	for id := snapshotRows; id < snapshotRows+changedRows; id++ {
		h.insert("c", id, "new")
		if id%2 == 0 {
			h.update(id, "new", "changed")
		}
		if id%4 == 0 {
			h.delete(id, "changed")
		}
	}
	h.script += "BEGIN; DELETE FROM items; ROLLBACK;"
	h.update(0, "old", "changed")
	h.delete(1, "old")
	h.insert("c", 1, "back")
}

func row(id int, name string) string { return fmt.Sprintf(`{"id":%d,"name":%q}`, id, name) }

func (h *history) event(id int, what string) {
	h.events = append(h.events, fmt.Sprintf(`{"id":%d} %s`, id, what))
}

func (h *history) insert(op string, id int, name string) {
	h.script += fmt.Sprintf("INSERT INTO items VALUES (%d, '%s');", id, name)
	h.event(id, op+" null "+row(id, name))
}

func (h *history) update(id int, from, to string) {
	h.script += fmt.Sprintf("UPDATE items SET name = '%s' WHERE id = %d;", to, id)
	h.event(id, "u "+row(id, from)+" "+row(id, to))
}

func (h *history) delete(id int, name string) {
	h.script += fmt.Sprintf("DELETE FROM items WHERE id = %d;", id)
	h.event(id, "d "+row(id, name)+" null")
	h.event(id, "tombstone")
}

func showChange(r *kgo.Record) string {
	if r.Value == nil {
		return fmt.Sprintf("%s tombstone", r.Key)
	}
	var change struct {
		Op            string
		Before, After json.RawMessage
	}
	if err := json.Unmarshal(r.Value, &change); err != nil {
		return fmt.Sprintf("%s %s", r.Key, r.Value)
	}
	return fmt.Sprintf("%s %s %s %s", r.Key, change.Op, change.Before, change.After)
}
