package chart

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
)

func (f *fetcher) fromFile(name, version string) (*chartv2.Chart, error) {
	data, err := f.readFile(name)
	if err != nil {
		return nil, err
	}
	return f.unpack(data, name, version)
}

// unpack reads the chart in an archive, which must be of the version if one is given.
func (f *fetcher) unpack(data []byte, place, version string) (*chartv2.Chart, error) {
	damaged := func(err error) error {
		return loadFailure(CodeInvalidChart, place, "the archive is damaged: "+err.Error(), "download or pack it again")
	}
	// Helm stops before gzip's checksum, and would take a file with a flipped bit. So the stream is first read to its end.
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, loadFailure(CodeInvalidChart, place, "this is not a gzipped archive", "name a chart's folder, or the .tgz that 'helm package' makes")
	}
	stream.Multistream(false)
	size, err := io.Copy(io.Discard, io.LimitReader(stream, f.remaining+1))
	if err != nil {
		return nil, damaged(err)
	}
	if err := f.spend(size, place); err != nil {
		return nil, err
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(err)
	}
	// A sparse file is larger than its part of the stream.
	var total int64
	for _, file := range files {
		total += int64(len(file.Data))
	}
	if err := f.spend(max(total-size, 0), place); err != nil {
		return nil, err
	}
	c, err := f.assemble(files, place)
	if err != nil {
		return nil, err
	}
	return c, checkVersion(c, place, version)
}

// spend counts bytes against the limit, which a chart shares with its dependencies.
func (f *fetcher) spend(size int64, place string) error {
	if f.remaining -= size; f.remaining >= 0 {
		return nil
	}
	return loadFailure(manifest.CodeInputTooLarge, place,
		fmt.Sprintf("the chart and its dependencies expand past the limit of %d MiB", manifest.MaxInput>>20),
		"list the files that it does not need in .helmignore")
}
