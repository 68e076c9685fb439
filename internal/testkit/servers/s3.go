package servers

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// An S3 is a MinIO server with one bucket.
type S3 struct {
	*process
	Address, AccessKey, SecretKey string
	// Client sees the server without going through Bobbin's code.
	Client minio.Core
}

// Bucket is the name of the bucket, and Region that of its region.
const (
	Bucket = "bucket"
	Region = "us-east-1"
)

// SharedS3 returns this process's S3 server.
var SharedS3 = shared(StartS3)

// StartS3 starts an S3 server. It needs micromamba.
func StartS3() (*S3, error) {
	if out, err := exec.Command(inRepository("test/s3/install")).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("installing MinIO: %w\n%s", err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &S3{Address: free.Addr().String(), AccessKey: rand.Text()[:20], SecretKey: rand.Text() + "/+x"}
	_ = free.Close()
	s.Client.Client, err = minio.New(s.Address, &minio.Options{Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Region: Region, MaxRetries: 1})
	if err != nil {
		return nil, err
	}
	s.process, err = start(func(dir string) *exec.Cmd {
		const script = `"$0" server --quiet --address "$1" "$2/data" >&2 & read -r _; kill -9 $!; wait; rm -rf "$2"`
		cmd := exec.Command("sh", "-c", script, inRepository(".cache/s3/bin/minio"), s.Address, dir)
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "MINIO_ROOT_USER=" + s.AccessKey, "MINIO_ROOT_PASSWORD=" + s.SecretKey,
			"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on",
		}
		return cmd
	})
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := s.Client.MakeBucket(context.Background(), Bucket, minio.MakeBucketOptions{}); err == nil {
			return s, nil
		} else if time.Now().After(deadline) {
			return nil, s.failed(err)
		}
	}
}

// NewPath returns the URI of a folder that does not exist, and that no other test has.
func (s *S3) NewPath() string { return "s3a://" + Bucket + "/" + rand.Text() }

// Env returns the AWS variables that lead to the server, as NAME=value.
func (s *S3) Env() []string {
	return []string{"AWS_ENDPOINT_URL=http://" + s.Address, "AWS_REGION=" + Region, "AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey}
}

// Settings returns the fs.s3a settings that do.
func (s *S3) Settings() map[string]string {
	return map[string]string{
		"fs.s3a.endpoint": "http://" + s.Address, "fs.s3a.endpoint.region": Region, "fs.s3a.access.key": s.AccessKey, "fs.s3a.secret.key": s.SecretKey,
	}
}

// Uploads returns the keys, below a folder that NewPath gave, of the uploads that are neither completed nor aborted.
func (s *S3) Uploads(t testing.TB, dir string) (keys []string) {
	t.Helper()
	pending, err := s.Client.ListMultipartUploads(context.Background(), Bucket, "", "", "", "", 10_000) // MinIO takes no prefix
	if err != nil {
		t.Fatal(err)
	}
	for _, upload := range pending.Uploads {
		if key, ok := strings.CutPrefix("s3a://"+Bucket+"/"+upload.Key, dir+"/"); ok {
			keys = append(keys, key)
		}
	}
	return keys
}
