// Fails to open /absent/c++ below a function whose name is LONG_NAME.
#include <fcntl.h>

static volatile int result;

namespace store
{
template <typename Item> struct Shelf {
	__attribute__((always_inline)) void reach()
	{
		result = open("/absent/c++", O_RDONLY);
	}

	__attribute__((noinline)) void fetch()
	{
		reach(); // LINE fetch
	}
};

__attribute__((noinline)) void LONG_NAME()
{
	Shelf<int>().fetch();
	result = 0;
}
} // namespace store

int main()
{
	store::LONG_NAME();
	return 0;
}
