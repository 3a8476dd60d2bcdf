impl super::InAModule {
    pub fn weight(&self) -> u32 {
        7
    }
}
