package ids

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Application returns the ID of a cluster's nth application. A cluster is known
// by the time of its founding, in milliseconds.
func Application(cluster, n int64) string { return fmt.Sprintf("application_%d_%04d", cluster, n) }

var application = regexp.MustCompile(`^(?:application|job)_(\d{1,18})_(\d{1,18})$`)

// ParseApplication takes an application's ID or its job's.
func ParseApplication(id string) (cluster, n int64, err error) {
	match := application.FindStringSubmatch(id)
	if match == nil {
		return 0, 0, fmt.Errorf("%q is not an ID such as application_1700000000000_0007 or job_1700000000000_0007", id)
	}
	cluster, _ = strconv.ParseInt(match[1], 10, 64) // the pattern matched
	n, _ = strconv.ParseInt(match[2], 10, 64)
	return cluster, n, nil
}

// IsApplication reports whether id is an application's ID, written the one right way.
func IsApplication(id string) bool {
	cluster, n, err := ParseApplication(id)
	return err == nil && id == Application(cluster, n)
}

// JobOf returns the ID of an application's job.
func JobOf(application string) Job {
	return Job("job" + strings.TrimPrefix(application, "application"))
}

// Container returns the ID of the nth container of an application's attempt. Both count from 1.
func Container(application string, attempt int, n int64) string {
	id := append(append(make([]byte, 0, 64), "container"...), strings.TrimPrefix(application, "application")...)
	return string(appendPadded(appendPadded(id, int64(attempt), 10), n, 100_000)) // fmt would be a tenth of a grant's cost
}

// appendPadded appends an underscore and n, with at least as many digits as least has.
func appendPadded(id []byte, n, least int64) []byte {
	for id = append(id, '_'); least > max(n, 1); least /= 10 {
		id = append(id, '0')
	}
	return strconv.AppendInt(id, n, 10)
}

var container = regexp.MustCompile(`^container(_\d{1,18}_\d{1,18})_(\d{1,9})_\d{1,18}$`)

// ParseContainer returns the application and attempt that a container belongs to.
func ParseContainer(id string) (application string, attempt int, err error) {
	match := container.FindStringSubmatch(id)
	if match == nil {
		return "", 0, fmt.Errorf("%q is not an ID such as container_1700000000000_0007_01_000002", id)
	}
	return "application" + match[1], number(match[2]), nil
}

// ContainerNumber returns the n that a container's ID was made from.
func ContainerNumber(id string) int64 { return int64(number(id[strings.LastIndexByte(id, '_')+1:])) }

// AppAttempt returns the ID of an application's attempt.
func AppAttempt(application string, attempt int) string {
	return fmt.Sprintf("appattempt%s_%06d", strings.TrimPrefix(application, "application"), attempt)
}
