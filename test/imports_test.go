package test

import (
	"regexp"
	"testing"
)

func TestAJobLinksNoDaemonCode(t *testing.T) {
	t.Parallel()
	packages := command(t, root, "go", "list", "-deps", "./mapreduce/...").text(t)
	if found := regexp.MustCompile(`.*(hashicorp/(raft|memberlist|go-hclog)|prometheus|gorilla|bbolt|urfave|bobbin/(resource|node)manager).*`).FindString(packages); found != "" {
		t.Errorf("the SDK imports %s", found)
	}
}

func TestOnlyAJobThatImportsParquetLinksIt(t *testing.T) {
	t.Parallel()
	packages := command(t, root, "go", "list", "-deps", "./cmd/bobbin", "./mapreduce", "./mapreduce/seqfile", "./mapreduce/mrtest").text(t)
	if found := regexp.MustCompile(`.*parquet.*`).FindString(packages); found != "" {
		t.Errorf("a job without Parquet imports %s", found)
	}
}
