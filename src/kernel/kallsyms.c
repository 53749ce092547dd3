#include <errno.h>
#include <pthread.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/kernel/kallsyms.h>

#define TEXT_MAX (256 * MIB)
/* The table gives no sizes. No function is larger than this. */
#define SYMBOL_SIZE_MAX (256 * KIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards this, and each table's users */
static struct kallsyms *latest;

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static bool parse_line(char *line, struct kernel_symbol *symbol)
{
	char *at;

	symbol->address = strtoull(line, &at, 16);
	if (at == line || at[0] != ' ' || !at[1] || at[2] != ' ' || !at[3])
		return false;
	symbol->type = at[1];
	symbol->name = at + 3;
	symbol->module = NULL;
	at = strchr(at + 3, '\t');
	if (at) {
		*at++ = '\0';
		at += *at == '[';
		*strchrnul(at, ']') = '\0';
		symbol->module = at;
	}
	return true;
}

/* Aliases keep the kernel's order, which has the name that it prints itself first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address) :
					  COMPARE(a->name, b->name);
}

/* The kernel's own symbols come first and in order, and are most of the table. */
static void sort_rest(struct kallsyms *table, size_t sorted)
{
	struct kernel_symbol *items = table->items;
	uint64_t lowest = UINT64_MAX;
	size_t kept;

	for (size_t i = sorted; i < table->count; i++)
		lowest = MIN(lowest, items[i].address);
	kept = partition_point(i, 0, sorted, items[i].address <= lowest);
	qsort(items + kept, table->count - kept, sizeof(*items), compare_symbols);
}

struct kallsyms *kallsyms_parse(char *text)
{
	struct kallsyms *table = xnew(struct kallsyms);
	size_t sorted = 0;

	table->text = text;
	table->users = 1;
	table->hidden = true;
	for (char *line; (line = strsep(&text, "\n"));) {
		struct kernel_symbol symbol;

		if (!parse_line(line, &symbol))
			continue;
		table->hidden &= !symbol.address;
		if (sorted == table->count &&
		    (!sorted || table->items[sorted - 1].address <= symbol.address))
			sorted++;
		vector_push(table, symbol);
	}
	if (sorted < table->count)
		sort_rest(table, sorted);
	return table;
}

/* A line has a module's name first and its address near the end; the use count between varies. */
static uint64_t hash_modules(void)
{
	struct buffer modules = { 0 };
	char *rest = file_read(&modules, MIB, "/proc/modules") ? NULL : modules.data;
	uint64_t hash = 0;

	for (char *line; (line = strsep(&rest, "\n"));)
		hash = hash_add(hash_add(hash, hash_bytes(line, strcspn(line, " "))),
				hash_text(strstr(line, " 0x")));
	buffer_free(&modules);
	return hash;
}

static struct kallsyms *read_table(uint64_t modules_hash)
{
	struct buffer text = { 0 };
	uint64_t now_ns = monotonic_ns();
	int cause = file_read(&text, TEXT_MAX, "/proc/kallsyms") ? errno : 0;
	struct kallsyms *table = kallsyms_parse(buffer_take(&text));

	table->read_errno = cause;
	table->modules_hash = modules_hash;
	table->loaded_ns = now_ns;
	return table;
}

struct kallsyms *kallsyms_renew(struct kallsyms *old, uint64_t since_ns)
{
	uint64_t modules_hash = hash_modules();

	pthread_mutex_lock(&lock);
	if (latest && latest->modules_hash == modules_hash && latest->loaded_ns >= since_ns &&
	    !latest->read_errno)
		latest->users++;
	else
		latest = read_table(modules_hash);

	struct kallsyms *table = latest;

	pthread_mutex_unlock(&lock);
	kallsyms_free(old);
	return table;
}

struct kallsyms *kallsyms_load(void)
{
	return kallsyms_renew(NULL, 0);
}

int kallsyms_explain(const struct kallsyms *table, const char *consequence, struct error *err)
{
	if (table->read_errno)
		return error_set(err, "%s: cannot read /proc/kallsyms: %s.", consequence,
				 strerror(table->read_errno));
	if (!table->count)
		return error_set(err, "%s: /proc/kallsyms is empty. A container may be masking it.",
				 consequence);
	return error_set(err,
			 "%s: /proc/kallsyms hides its addresses. Run ttop as root, with the "
			 "sysctl kernel.kptr_restrict at 0 or 1.",
			 consequence);
}

void kallsyms_free(struct kallsyms *table)
{
	pthread_mutex_lock(&lock);

	bool unused = table && !--table->users;

	if (unused && table == latest)
		latest = NULL;
	pthread_mutex_unlock(&lock);
	if (!unused)
		return;
	vector_free(table);
	free(table->text);
	free(table);
}

bool kernel_symbol_is_function(const struct kernel_symbol *symbol)
{
	return strchr("tTwW", symbol->type);
}

const struct kernel_symbol *kallsyms_at(const struct kallsyms *table, uint64_t address)
{
	size_t low = partition_point(i, 0, table->hidden ? 0 : table->count,
				     table->items[i].address <= address);

	if (!low || address - table->items[low - 1].address >= SYMBOL_SIZE_MAX)
		return NULL;

	const struct kernel_symbol *symbol = &table->items[low - 1];

	while (symbol > table->items && symbol[-1].address == symbol->address)
		symbol--;
	return symbol;
}

const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, const char *name,
					  const struct kernel_symbol *after)
{
	for (size_t i = after ? after - table->items + 1 : 0; i < table->count; i++)
		if (!strcmp(table->items[i].name, name))
			return &table->items[i];
	return NULL;
}

uint64_t kallsyms_address(const struct kallsyms *table, const char *name)
{
	const struct kernel_symbol *symbol = kallsyms_find(table, name, NULL);

	return symbol ? symbol->address : 0;
}
