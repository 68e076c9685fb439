package streaming

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// maxVariable is under the most bytes that Linux lets a variable have. A longer setting is left out.
const maxVariable = 100 << 10

var (
	// harmless are Bobbin's variables that are inherited: what finds the settings, and what marks a node's processes.
	harmless = []string{conf.DirVariable, "BOBBIN_NODE"}
	// infrastructure matches the keys whose secrets are for reaching storage or the cluster, and never for a script.
	infrastructure = regexp.MustCompile(`^(fs|dfs|hadoop|yarn|bobbin|ssl)\.`)
)

// inherited returns the variables that hold no credential, to judge by their names and values.
func inherited(environment []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		ours := strings.HasPrefix(strings.ToUpper(name), "BOBBIN_") && !slices.Contains(harmless, name)
		return ours || conf.SensitiveVariable(name) || conf.HasLogin(value)
	})
}

// variableOf returns the variable that holds a setting.
func variableOf(key, value string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, key) + "=" + value
}

// sharedVariables returns the process's own variables, the settings, and what the user has asked for. Later wins.
func (t task) sharedVariables() []string {
	s, variables := t.Settings, inherited(os.Environ())
	limit := conf.EnvLimit.Get(s)
	for _, key := range s.Keys() {
		entry, _ := s.Entry(key)
		value, _ := s.Lookup(key)
		withheld := key == conf.CredentialsDir.Name || s.IsSecret(key) && (entry.Shared || infrastructure.MatchString(key))
		if limit >= 0 {
			value = value[:min(len(value), limit)]
		}
		if withheld || strings.HasPrefix(key, conf.StreamEnv) || len(value) > maxVariable || strings.Contains(value, "\x00") {
			continue
		}
		for _, name := range slices.Concat(conf.OtherNames(key), []string{key}) {
			variables = append(variables, variableOf(name, value))
		}
	}
	return append(variables, "TMPDIR="+filepath.Join(t.dir, "tmp"))
}

// askedVariables returns those of -cmdenv and the like, for a map task or a reduce task.
func askedVariables(s *conf.Settings, isMap bool) []string {
	variables := conf.ReduceEnv.Get(s)
	if isMap {
		variables = conf.MapEnv.Get(s)
	}
	variables = append(variables, strings.Fields(conf.AddedEnv.Get(s))...)
	for _, key := range s.Keys() {
		if name, ok := strings.CutPrefix(key, conf.StreamEnv); ok {
			value, _ := s.Lookup(key)
			variables = append(variables, name+"="+value)
		}
	}
	return slices.DeleteFunc(variables, func(variable string) bool { return !strings.Contains(variable, "=") })
}

// environment returns a script's variables. Its task has the number of its split, as it would in
// Hadoop, so that the names of files that scripts make from it differ.
func (t task) environment(c *script, f folder) []string {
	job, attempt := t.Attempt()
	attempt.Index = t.Number()
	variables := append(slices.Clone(t.variables), "PWD="+string(f))
	set := func(name, oldName string, value any) {
		variables = append(variables, fmt.Sprint(name, "=", value), fmt.Sprint(oldName, "=", value))
	}
	set("mapreduce_job_id", "mapred_job_id", job)
	set("mapreduce_task_id", "mapred_tip_id", job.Task(attempt.Task))
	set("mapreduce_task_attempt_id", "mapred_task_id", job.Attempt(attempt))
	set("mapreduce_task_partition", "mapred_task_partition", attempt.Index)
	set("mapreduce_task_ismap", "mapred_task_is_map", attempt.Phase == ids.Map)
	set("mapreduce_task_output_dir", "mapred_work_output_dir", hadoopURI(f.output()))
	set("mapreduce_job_reduces", "mapred_reduce_tasks", t.Reduces())
	if split := t.Split; c.role == "mapper" { // a combiner's records may be of several files
		set("mapreduce_map_input_file", "map_input_file", hadoopURI(split.Path))
		set("mapreduce_map_input_start", "map_input_start", split.Offset)
		set("mapreduce_map_input_length", "map_input_length", split.Length)
	}
	if t.asked == nil {
		t.asked = append([]string{}, askedVariables(t.Settings, attempt.Phase == ids.Map)...)
	}
	return append(variables, t.asked...)
}

// hadoopURI returns a whole path as Hadoop prints it.
func hadoopURI(path string) string {
	if storage.IsRemote(path) || path == storage.Stdio {
		return path
	}
	return "file:/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
}

// searchPath returns the PATH that wins among variables.
func searchPath(variables []string) (path string) {
	for _, variable := range variables {
		if len(variable) >= 5 && strings.EqualFold(variable[:5], "PATH=") {
			path = variable[5:]
		}
	}
	return path
}
