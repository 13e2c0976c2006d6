package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/ottla/ottla/cmd/internal/migrate"
)

var imageName = regexp.MustCompile(`^[A-Za-z0-9][\w.:/@-]*$`)

func newMigrateCommand() *cobra.Command {
	var image string
	var write bool
	cmd := &cobra.Command{
		Use:   "migrate compose.yml",
		Short: "Move a Compose file from Kafka and ZooKeeper to Ottla",
		Long: `Show the changes that put Ottla in place of Kafka and ZooKeeper in a Compose file.
The diff goes to standard output; a summary, and what needs a person, to standard error.`,
		Example: `  ottla migrate compose.yml
  ottla migrate compose.yml --write`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !imageName.MatchString(image) {
				return fmt.Errorf("--image: %q is not an image's name", image)
			}
			return migrateFile(cmd, args[0], image, write)
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "change the file, and keep the old one as a backup")
	cmd.Flags().StringVar(&image, "image", migrate.DefaultImage, "the `NAME` of Ottla's image; one without a slash is never pulled")
	return cmd
}

func migrateFile(cmd *cobra.Command, name, image string, write bool) error {
	before, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	result, err := migrate.Migrate(string(before), migrate.Options{Image: image, Dir: filepath.Dir(name), LookupEnv: os.LookupEnv})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	report := cmd.ErrOrStderr()
	if result.Text == string(before) {
		_, err := fmt.Fprintf(report, "%s runs Ottla already; there is nothing to change.\n", name)
		return err
	}
	outcome := "Nothing was written; add --write for that."
	if write {
		backup, err := migrate.Save(name, string(before), result.Text)
		if err != nil {
			return err
		}
		outcome = fmt.Sprintf("Wrote %s; the old file is %s.", name, backup)
	}
	if _, err := cmd.OutOrStdout().Write(diff.Diff(name, before, name, []byte(result.Text))); err != nil {
		return err
	}
	printList(report, "Changes:", result.Changes)
	printList(report, "Left for you:", result.Notes)
	_, err = fmt.Fprintf(report, "\n%s\n", outcome)
	return err
}

func printList(w io.Writer, title string, lines []string) {
	_, _ = fmt.Fprintf(w, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
}
