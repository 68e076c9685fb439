package test

import (
	"regexp"
	"testing"
)

func TestAJobLinksNoDaemonCode(t *testing.T) {
	packages := command(t, root, "go", "list", "-deps", "./mapreduce/...").text(t)
	if found := regexp.MustCompile(`.*(hashicorp|prometheus|gorilla|bbolt|urfave|bobbin/(resource|node)manager).*`).FindString(packages); found != "" {
		t.Errorf("the SDK imports %s", found)
	}
}
