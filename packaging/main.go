// Command packaging builds an archive of both commands for each platform. Run it from the top of the
// repository.
package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const allPlatforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// alongside matches what goes into each archive beside the commands.
var alongside = []string{
	"README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/images/*",
	"examples/README.md", "examples/*.csv", "examples/feeds/*", "examples/grafana/*", "packaging/summaryd.service",
}

func main() {
	out := flag.String("o", "dist", "write the archives and SHA256SUMS to `DIR`")
	platforms := flag.String("platforms", allPlatforms, "build for these `OS/ARCH` pairs")
	flag.Parse()
	log.SetFlags(0)
	if err := packageAll(*out, strings.Split(*platforms, ",")); err != nil {
		log.Fatalf("packaging: %v", err)
	}
}

func packageAll(out string, platforms []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		name, sum, err := packageOne(out, system, architecture)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Println(filepath.Join(out, name))
		sums = fmt.Appendf(sums, "%x  %s\n", sum, name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

func packageOne(out, system, architecture string) (name string, sum []byte, err error) {
	scratch, err := os.MkdirTemp("", "summaryd-packaging-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	folder := fmt.Sprintf("summaryd-%s-%s", system, architecture)
	if err := gather(filepath.Join(scratch, folder), system, architecture); err != nil {
		return "", nil, err
	}
	name, write := folder+".tar.gz", writeTarGz
	if system == "windows" {
		name, write = folder+".zip", writeZip
	}
	file, err := os.Create(filepath.Join(out, name))
	if err != nil {
		return "", nil, err
	}
	hash := sha256.New()
	err = errors.Join(write(io.MultiWriter(file, hash), os.DirFS(scratch)), file.Close())
	return name, hash.Sum(nil), err
}

func gather(folder, system, architecture string) error {
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", folder+string(filepath.Separator), "./cmd/summaryd", "./cmd/summaryctl")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	for _, pattern := range alongside {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			return fmt.Errorf("no file matches %s; run this from the top of the repository", pattern)
		}
		for _, path := range paths {
			if err := copyFile(path, filepath.Join(folder, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o644))
}

func writeTarGz(out io.Writer, files fs.FS) error {
	packed := gzip.NewWriter(out)
	archive := tar.NewWriter(packed)
	return errors.Join(archive.AddFS(files), archive.Close(), packed.Close())
}

func writeZip(out io.Writer, files fs.FS) error {
	archive := zip.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}
