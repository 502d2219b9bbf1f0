package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mercer-go/mercer/internal/memory"
)

var errSizes = errors.New("the sizes of its pages do not agree with the file's")

// checkPages goes through the page headers of one column of a row group. The library allocates whatever
// size a page claims, so each is first held to what the file's footer says, and to the free memory.
func checkPages(file *parquet.File, chunk *format.ColumnMetaData) error {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	if start < 0 || chunk.TotalCompressedSize < 0 || chunk.TotalCompressedSize > file.Size()-start {
		return errSizes
	}
	const headerSize = 256 // bytes that are usually enough
	section := io.NewSectionReader(file, start, chunk.TotalCompressedSize)
	r, entries := bufio.NewReaderSize(section, headerSize), int64(0)
	for at := int64(0); at < section.Size(); r.Reset(section) {
		var h format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(r)).Decode(&h); err != nil {
			return err
		}
		at, _ = section.Seek(-int64(r.Buffered()), io.SeekCurrent) // which stays within the section
		stored, size := int64(h.CompressedPageSize), int64(h.UncompressedPageSize)
		count, words := int64(h.DataPageHeader.V.NumValues)+int64(h.DataPageHeaderV2.V.NumValues), int64(h.DictionaryPageHeader.V.NumValues)
		if entries += count; min(stored, size, count, words) < 0 || stored > section.Size()-at || size > chunk.TotalUncompressedSize || entries > chunk.NumValues || words > 8*size {
			return errSizes
		}
		const perEntry = 2 + 8 // bytes, for its levels and its value
		if err := memory.Require(float64(stored + size + perEntry*count)); err != nil {
			return fmt.Errorf("a page %w", err)
		}
		if v2 := h.DataPageHeaderV2; !v2.Valid || !v2.V.IsCompressed.Valid || v2.V.IsCompressed.V {
			levels := int64(v2.V.RepetitionLevelsByteLength) + int64(v2.V.DefinitionLevelsByteLength) // which are never compressed
			if claimedSize(chunk.Codec, io.NewSectionReader(section, at+levels, max(stored-levels, 0))) > uint64(size) {
				return errSizes
			}
		}
		at, _ = section.Seek(stored, io.SeekCurrent)
	}
	if entries != chunk.NumValues {
		return errSizes
	}
	return nil
}

// claimedSize returns the size that a compressed block says that it holds, which its decoder allocates. It is 0 if the block does not say.
func claimedSize(codec format.CompressionCodec, block io.Reader) uint64 {
	var start [zstd.HeaderMaxSize]byte
	n, _ := io.ReadFull(block, start[:]) // the decoder will report a block that is too short
	switch codec {
	case format.Snappy:
		size, _ := binary.Uvarint(start[:n])
		return size
	case format.Zstd:
		var frame zstd.Header
		if frame.Decode(start[:n]) == nil {
			return frame.FrameContentSize
		}
	}
	return 0
}
