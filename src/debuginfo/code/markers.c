#include "src/debuginfo/elf_parts.h"

#define NT_STAPSDT 3
#define NOTES_MAX (16 * MIB)

static void read_note(const char *note, size_t size, uint64_t base, struct markers *out)
{
	const char *texts[3], *end = note + size;
	uint64_t words[3], shift;

	if (size < sizeof(words))
		return;
	memcpy(words, note, sizeof(words));
	note += sizeof(words);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		texts[i] = note;
		note = memchr(note, '\0', (size_t)(end - note));
		if (!note)
			return;
		note++;
	}
	/* Prelinking moves the file but not its notes. */
	shift = base ? base - words[1] : 0;
	vector_push(out, (struct marker){ words[0] + shift, words[2] ? words[2] + shift : 0,
					  texts[0], texts[1], texts[2] });
}

void parser_markers_read(struct elf_file *file, struct markers *out)
{
	Elf *elf = file->main.elf;
	uint64_t base = 0, size, budget = NOTES_MAX;

	parser_section(file, ".stapsdt.base", &base, &size);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		size_t offset = 0, name, description;
		GElf_Shdr header;
		GElf_Nhdr note;
		Elf_Data *data;

		if (gelf_getclass(elf) != ELFCLASS64 || !gelf_getshdr(section, &header) ||
		    header.sh_type != SHT_NOTE || header.sh_size > budget ||
		    !(data = elf_getdata(section, NULL)))
			continue;
		budget -= header.sh_size;
		while ((offset = gelf_getnote(data, offset, &note, &name, &description)))
			if (note.n_type == NT_STAPSDT && note.n_namesz == sizeof("stapsdt") &&
			    !memcmp((char *)data->d_buf + name, "stapsdt", sizeof("stapsdt")))
				read_note((char *)data->d_buf + description, note.n_descsz, base,
					  out);
	}
}
