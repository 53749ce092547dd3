// Fails to open /absent/rust.
mod store {
    pub struct Shelf;

    impl Shelf {
        #[inline(never)]
        pub fn fetch(&self) -> bool {
            std::fs::File::open("/absent/rust").is_ok() // LINE fetch
        }
    }
}

fn main() {
    println!("{}", store::Shelf.fetch());
}
