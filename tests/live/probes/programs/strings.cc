#include <string>
#include <string_view>

#define PROBED __attribute__((noinline))

enum class Level { Low, High };

volatile long sink;

PROBED void by_reference(const std::string &name, Level level)
{
	sink += name.size() + (long)level;
}

PROBED void by_value(std::string name, int n)
{
	sink += name.size() + n;
}

PROBED void by_view(std::string_view view, int n)
{
	sink += view.size() + view[0] + n;
}

PROBED void scale(int n)
{
	sink += n;
}

PROBED void scale(double x, int n)
{
	sink += x * n;
}

PROBED void scale(const std::string &text, int n)
{
	sink += text.size() * n;
}

int main()
{
	std::string brief = "short", longer(40, 'x');

	by_reference(brief, Level::High);
	by_reference(longer, Level::Low);
	by_value(brief, 1);
	by_view(std::string_view("a view of more text").substr(2, 11), 2);
	by_view(std::string_view("a view of more text").substr(2, 4), 3);
	scale(1);
	scale(1.5, 2);
	scale(brief, 3);
}
