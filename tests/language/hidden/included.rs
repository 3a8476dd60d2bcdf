impl Included {
    fn weight(&self) -> u32 {
        7
    }
}
