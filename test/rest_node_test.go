//go:build unix

package test

import (
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestRESTShowsANodesContainersAndLogsToTheirOwners(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	s, node := c.site(named("rm")), c.site(named("nm"))
	id := s.submit(202, `"resource":{"memory":300},`+commandSpec("echo warp and weft; sleep 600"))
	container := idOf("container", id, "_01_000002")
	onNode, relayed := "/ws/v1/node/containers/"+container, "/ws/v1/bobbin/containers/"+container+"/logs/"
	eventually(t, "the command has written", func() bool {
		_, text := s.call("GET", relayed+"stdout", "")
		return text == "warp and weft\n"
	})
	testkit.Equal(t, node.fields("/ws/v1/node", "nodeInfo", "id", "nodeHealthy"), c.port("nm1", "port")+" true")
	testkit.Equal(t, node.fields("/ws/v1/node/apps?state=running", "apps.app", "#", "0.id", "0.containerids.1"), "1 "+id+" "+container)
	testkit.Equal(t, node.get("/ws/v1/node/apps?user=absent", 200), "{\"apps\":{}}\n")
	testkit.Equal(t, node.fields(onNode, "container", "state", "totalMemoryNeededMB", "exitCode"), "RUNNING 300 -1000")
	testkit.Equal(t, node.fields(onNode+"/logs", "containerLogsInfo.containerLogInfo", "0.fileName", "0.fileSize"), "stdout 14")
	testkit.Equal(t, s.fields("/ws/v1/bobbin/apps/"+id+"/logs", "logs", "#", "2.container", "2.size"), "4 "+container+" 14")
	testkit.Equal(t, s.get(relayed+"stdout?size=4", 200)+s.get(relayed+"stdout?size=-5", 200), "warpweft\n")
	node.get(onNode+"/logs/stdout?size=-5", 200, "LogLength:14\nLogContents:\nweft\n", "End of LogType:stdout")

	stranger, viewer := c.token("weaver", "user"), c.token("screen", "viewer")
	testkit.Equal(t, node.as(stranger).get("/ws/v1/node/containers", 200), "{\"containers\":{}}\n")
	node.as(stranger).get(onNode, 404)
	node.as(viewer).get(onNode, 200)
	for token, status := range map[string]int{stranger: 403, viewer: 403, "": 401, "forged": 401} {
		node.as(token).get(onNode+"/logs", status)
		node.as(token).get(onNode+"/logs/stdout", status)
		s.as(token).get(relayed+"stdout", status)
		s.as(token).get("/ws/v1/bobbin/apps/"+id+"/logs", status)
	}
	node.as("").get("/ws/v1/node", 401)

	for _, path := range []string{"/apps?state=asleep", "/apps?user=", "/apps/1", "/containers/1", "/containers/1/logs", "/containerlogs/1/stdout"} {
		node.get("/ws/v1/node"+path, 400)
	}
	for logs, at := range map[string]site{onNode + "/logs/": node, relayed: s} {
		at.get(logs+"stdout?size=x", 400, "size: ")
		at.get(logs+"syslog", 404, "stdout and stderr")
		at.get(strings.Replace(logs, "_000002", "_000009", 1)+"stdout", 404, "no logs of")
	}

	s.kill(appsPath+"/"+id, 200)
	node.becomes("map[]", "/ws/v1/node/apps", "", "apps")
	node.as(c.token(s.fields("/ws/v1/bobbin/caller", "", "user"), "user")).get("/ws/v1/node/containerlogs/"+container+"/stdout", 200, "warp and weft")
}
