package bootdisk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/diskfs/go-diskfs/partition/gpt"
	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// Offsets in a GPT's header and in an entry, from chapter 5.3 of the UEFI specification.
const (
	headerSizeAt, headerCRCAt, ownLBAAt, otherLBAAt, lastUsableAt, entriesLBAAt, entriesCRCAt = 12, 16, 24, 32, 48, 72, 88
	entryUUIDAt, entryLabelAt                                                                 = 16, 56
)

// Table reads the disk's primary GPT.
func (t Target) Table() (Table, error) { return ReadTable(t.whole(), t.SectorSize) }

// Relabel gives partitions, by Number, their Label, which is ASCII, and UUID. It changes nothing
// else, so the disk may be in use. The backup is made anew from the primary table.
func Relabel(t Target, partitions ...Partition) error {
	table, err := t.Table()
	if err != nil {
		return err
	}
	le, sector := binary.LittleEndian, int64(t.SectorSize)
	var h gptHeader
	// This starts at the primary header, which ReadTable has checked.
	primary := make([]byte, disk.TableSize-sector)
	if err := sparse.ReadFull(t, primary, sector); err != nil {
		return fmt.Errorf("reading the partition table: %w", err)
	}
	_, _ = binary.Decode(primary, le, &h) // It is long enough.
	header := primary[:sector]
	start, size := (int64(h.EntriesLBA)-1)*sector, int64(h.Entries*h.EntrySize)
	backupLBA := h.BackupLBA - uint64((size+sector-1)/sector)
	if start < sector || start+size > int64(len(primary)) || backupLBA <= le.Uint64(header[lastUsableAt:]) || int64(le.Uint32(header[headerSizeAt:])) > sector {
		return errors.New("the partition table does not lie where imgctl put it: install the machine again")
	}
	entries, changedEnd := primary[start:][:size], sector
	for _, p := range partitions {
		if _, ok := table.Numbered(p.Number); !ok {
			return fmt.Errorf("the disk has no partition %d", p.Number)
		}
		at := int64(p.Number-1) * gpt.PartitionEntrySize
		setEntry(entries[at:][:gpt.PartitionEntrySize], p.Label, p.UUID)
		changedEnd = max(changedEnd, ((start+at)/sector+1)*sector)
	}
	le.PutUint32(header[entriesCRCAt:], crc32.ChecksumIEEE(entries))
	seal(header)

	backup := bytes.Clone(header)
	le.PutUint64(backup[ownLBAAt:], h.BackupLBA)
	le.PutUint64(backup[otherLBAAt:], 1)
	le.PutUint64(backup[entriesLBAAt:], backupLBA)
	seal(backup)
	if err := t.commit(piece{int64(backupLBA) * sector, entries}, piece{int64(h.BackupLBA) * sector, backup}); err != nil {
		return err
	}
	// Linux ignores the backup, so the header and its entries must not part.
	return t.commit(piece{sector, primary[:changedEnd]})
}

func setEntry(entry []byte, label string, id uuid.UUID) {
	copy(entry[entryUUIDAt:], disk.GUID(id))
	utf16 := entry[entryLabelAt:]
	clear(utf16)
	for i := range min(len(label), len(utf16)/2) {
		utf16[2*i] = label[i]
	}
}

func seal(header []byte) {
	clear(header[headerCRCAt:][:crc32.Size])
	binary.LittleEndian.PutUint32(header[headerCRCAt:], crc32.ChecksumIEEE(header[:binary.LittleEndian.Uint32(header[headerSizeAt:])]))
}

// Numbered returns the partition that has a number.
func (t Table) Numbered(number int) (Partition, bool) {
	return t.find(func(p Partition) bool { return p.Number == number })
}
