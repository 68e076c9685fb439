package servers

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// An HDFS is Hadoop's minicluster. Anyone may write in its root, and the user
// who started it is its superuser.
type HDFS struct {
	*process
	// Namenodes, Web and Datanodes are addresses. The first namenode starts as the active one.
	Namenodes, Web, Datanodes []string
}

// SharedHDFS returns this process's HDFS of one namenode and one datanode.
var SharedHDFS = shared(func() (*HDFS, error) { return StartHDFS(1, 1) })

// StartHDFS starts an HDFS. It needs a JDK and Maven.
func StartHDFS(namenodes, datanodes int) (*HDFS, error) {
	p, err := start(func(dir string) *exec.Cmd {
		cmd := exec.Command(inRepository("test/hadoop/hadoop"), "Hdfs", dir, strconv.Itoa(namenodes), strconv.Itoa(datanodes))
		cmd.Dir = dir
		return cmd
	})
	if err != nil {
		return nil, err
	}
	line, err := p.readLine()
	if err != nil {
		return nil, err
	}
	lists := strings.Fields(line)
	if len(lists) != 3 {
		return nil, p.failed(fmt.Errorf("it printed %q", line))
	}
	return &HDFS{p, strings.Split(lists[0], ","), strings.Split(lists[1], ","), strings.Split(lists[2], ",")}, nil
}

// URI returns hdfs://host:port.
func (h *HDFS) URI() string { return "hdfs://" + h.Namenodes[0] }

// NewPath returns the URI of a folder that does not exist, and that no other test has.
func (h *HDFS) NewPath() string { return h.URI() + "/" + rand.Text() }

// Ask sends one of the commands that test/hadoop/Hdfs.java lists, and returns the answer.
func (h *HDFS) Ask(command string) (string, error) {
	if _, err := fmt.Fprintln(h.in, command); err != nil {
		return "", err
	}
	return h.readLine()
}
