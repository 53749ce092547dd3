#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <ttop/kernel/kcore.h>
#include <unistd.h>

static int read_at(int fd, void *out, size_t size, uint64_t offset)
{
	ssize_t length = pread(fd, out, size, (off_t)offset);

	if (length >= 0 && (size_t)length != size)
		errno = EIO;
	return (size_t)length == size ? 0 : -1;
}

static int read_segment(int fd, uint64_t address, void *out, size_t size)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (read_at(fd, &header, sizeof(header), 0))
		return -1;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (read_at(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)))
			return -1;

		uint64_t offset = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz &&
		    size <= segment.p_filesz - offset)
			return read_at(fd, out, size, segment.p_offset + offset);
	}
	errno = EFAULT;
	return -1;
}

int kcore_read(uint64_t address, void *out, size_t size)
{
	int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -1;

	int result = read_segment(fd, address, out, size), cause = errno;

	close(fd);
	errno = cause;
	return result;
}
