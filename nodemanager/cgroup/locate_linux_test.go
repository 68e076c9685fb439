package cgroup

import (
	"testing"

	"github.com/prometheus/procfs"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestLocate(t *testing.T) {
	unified := func(root string) *procfs.MountInfo {
		return &procfs.MountInfo{FSType: "cgroup2", Root: root, MountPoint: "/two"}
	}
	joint := &procfs.MountInfo{FSType: "cgroup", Root: "/box", MountPoint: "/one", SuperOptions: map[string]string{"cpu": "", "cpuacct": ""}}
	old := procfs.Cgroup{HierarchyID: 3, Controllers: []string{"cpu", "cpuacct"}, Path: "/box/a"}
	for name, c := range map[string]struct {
		groups []procfs.Cgroup
		mounts []*procfs.MountInfo
		want   Home
	}{
		"a service":                  {[]procfs.Cgroup{{Path: "/slice/a"}}, []*procfs.MountInfo{unified("/")}, Home{"/two/slice/a", 2}},
		"a namespace":                {[]procfs.Cgroup{{Path: "/"}}, []*procfs.MountInfo{unified("/")}, Home{"/two", 2}},
		"both versions":              {[]procfs.Cgroup{{Path: "/"}, old}, []*procfs.MountInfo{joint, unified("/")}, Home{"/one/a", 1}},
		"version 1, but not mounted": {[]procfs.Cgroup{{Path: "/"}, old}, []*procfs.MountInfo{unified("/")}, Home{}},
		"outside the mount":          {[]procfs.Cgroup{{Path: "/boxes"}}, []*procfs.MountInfo{unified("/box")}, Home{}},
		"outside the namespace":      {[]procfs.Cgroup{{Path: "/../a"}}, []*procfs.MountInfo{unified("/")}, Home{}},
		"no cgroups":                 {},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := locate("cpu", c.groups, c.mounts)
			testkit.Equal(t, got, c.want)
			testkit.Equal(t, err != nil, c.want == Home{})
		})
	}
}
