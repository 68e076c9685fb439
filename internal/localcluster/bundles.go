package localcluster

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/configs"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	siteFile       = "yarn-site.xml"
	prometheusFile = "prometheus.yml"
	managerWebPort = 8088
)

var hostName = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_.-]*[A-Za-z0-9])?$`)

// CheckHosts says why the hosts cannot be a cluster's resource managers, if they cannot.
func CheckHosts(hosts []string) error {
	if !slices.Contains([]int{1, 3, 5}, len(hosts)) {
		return fmt.Errorf("a cluster has 1, 3 or 5 resource managers, and %d are named", len(hosts))
	}
	for i, host := range hosts {
		if ip := net.ParseIP(host); ip.IsUnspecified() || ip == nil && !hostName.MatchString(host) || slices.Contains(hosts[:i], host) {
			return fmt.Errorf("%q is not a host's name or address, or is named twice; ports are settings", host)
		}
	}
	return nil
}

// Init writes, in a folder that is new or empty, the bundles of a cluster whose
// resource managers are on the hosts, and whose nodes join by the given names.
func Init(dir string, hosts, join []string) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder, or to replace a cluster's keys run \"bobbin renew\"", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return writeBundles(dir, hosts, join, len(hosts))
}

// AdminName returns the name of a new cluster's first admin.
func AdminName() string {
	if me, err := user.Current(); err == nil && wire.IsWord(me.Username) {
		return me.Username
	}
	return "admin"
}

func writeBundles(dir string, hosts, join []string, members int) error {
	folders, err := creds.Generate(hosts, AdminName())
	if err != nil {
		return err
	}
	list := strings.Join(hosts, ",")
	folders[string(creds.ResourceManager)][siteFile] = conf.SiteFile(conf.Join.Name, list, conf.Members.Name, strconv.Itoa(members))
	folders[string(creds.NodeManager)][siteFile] = conf.SiteFile(conf.Join.Name, strings.Join(join, ","))
	folders[creds.ClientDir][siteFile] = conf.ClientSite(hosts)
	var web []string
	for _, host := range hosts {
		web = append(web, net.JoinHostPort(host, strconv.Itoa(managerWebPort)))
	}
	folders[creds.MonitorDir][prometheusFile], folders[creds.MonitorDir]["alerts.yml"] = configs.Prometheus("https", web), configs.Alerts
	for folder, files := range folders {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			return err
		}
		for name, data := range files {
			if err := storage.WriteFile(filepath.Join(dir, folder, name), data); err != nil {
				return err
			}
		}
	}
	return nil
}
