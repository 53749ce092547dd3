// Exceptions that pass through calls of the C library, on several threads.
#include <cstdio>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <unistd.h>
#include <vector>

static int compare(const void *, const void *)
{
	throw std::runtime_error(access("absent", F_OK) ? "absent" : "present");
}

int main()
{
	std::vector<std::future<void>> sorts;

	for (int i = 0; i < 4; i++)
		sorts.push_back(std::async(std::launch::async, [] {
			int numbers[] = { 2, 1 };

			qsort(numbers, 2, sizeof(int), compare);
		}));
	for (auto &sort : sorts) {
		try {
			sort.get();
		} catch (const std::exception &error) {
			puts(error.what());
		}
	}
}
