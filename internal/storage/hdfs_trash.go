package storage

import "github.com/colinmarc/hdfs/v2"

// HasTrash reports whether the namenode of a path keeps a trash, which only its clients fill.
func (h *HDFS) HasTrash(path string) (has bool, err error) {
	err = h.call("remove", path, func(c *hdfs.Client, _ string) error {
		defaults, err := c.ServerDefaults()
		has = defaults.TrashInterval > 0
		return err
	})
	return has, err
}
