// The standard library has one only from Rust 1.66.
fn black_box<T>(mut value: T) -> T {
    let ignore: fn(&mut T) = |_| ();
    unsafe { std::ptr::read_volatile(&ignore)(&mut value) };
    value
}

#[inline(never)]
fn greet(name: &str, n: u32) {
    black_box((name, n));
}

#[inline(never)]
fn keep(owned: &String) {
    black_box(owned);
}

fn main() {
    greet(black_box(&"alice and bob"[..5]), black_box(7));
    keep(black_box(&String::from("owned text")));
}
