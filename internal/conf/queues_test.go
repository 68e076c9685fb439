package conf

import (
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestAnEmptyListOfSubmittersIsNobody(t *testing.T) {
	const closed, open = QueuePrefix + "root.acl_submit_applications", QueuePrefix + "root.a.acl_submit_applications"
	dir := t.TempDir()
	testkit.Files{"queues.xml": string(SiteFile(closed, "", open, "ada", open, "", QueuePrefix+"queue-mappings", ""))}.Write(t, dir)
	properties, err := ReadQueues(filepath.Join(dir, "queues.xml"))
	testkit.Must(t, err)
	testkit.Equal(t, properties, map[string]string{closed: " ", open: "ada"})
}
