//! What any thread may do with a whole function. None of it recurses, because a caller's stack may
//! be small.

use super::*;

impl Body {
    /// Each statement in program order, a construct before what it holds, with how many constructs
    /// enclose it.
    fn descendants(&self) -> impl Iterator<Item = (&Stmt, usize)> {
        let mut pending = SmallVec::<[_; 16]>::from_elem((self.stmts.iter(), 0), 1);
        std::iter::from_fn(move || {
            loop {
                let (stmts, depth) = pending.last_mut()?;
                let depth = *depth;
                let Some(stmt) = stmts.next() else {
                    pending.pop();
                    continue;
                };
                if stmt.label().is_some() {
                    pending.extend(
                        stmt.bodies()
                            .rev()
                            .map(|body| (body.stmts.iter(), depth + 1)),
                    );
                }
                return Some((stmt, depth));
            }
        })
    }

    /// Visits each statement in program order, a construct before what it holds.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        self.descendants().for_each(|(stmt, _)| visit(stmt));
    }

    /// Visits the end of each body in program order, so its own is last.
    pub fn walk_jumps<'a>(&'a self, visit: &mut impl FnMut(&'a Jump)) {
        let open = |body: &'a Body| (&body.end, body.stmts.iter().flat_map(Stmt::bodies));
        let mut pending = vec![open(self)];
        while let Some((end, inner)) = pending.last_mut() {
            match inner.next() {
                Some(body) => pending.push(open(body)),
                None => {
                    visit(end);
                    pending.pop();
                }
            }
        }
    }

    pub fn any(&self, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
        self.descendants().any(|(stmt, _)| test(stmt))
    }

    pub fn jumps_to(&self, label: Label) -> bool {
        let ends_there = |body: &Body| body.end.target() == Some(label);
        ends_there(self) || self.any(&mut |stmt| stmt.bodies().any(ends_there))
    }

    /// How many levels of constructs it holds.
    pub fn height(&self) -> usize {
        let constructs = self
            .descendants()
            .filter(|(stmt, _)| stmt.label().is_some());
        constructs.map(|(_, depth)| depth + 1).max().unwrap_or(0)
    }

    fn hollow(&self) -> Self {
        Self {
            stmts: Vec::new(),
            end: self.end.clone(),
        }
    }
}

impl Stmt {
    /// A copy whose bodies have no statements.
    fn hollow(&self) -> Self {
        match *self {
            Stmt::Block { label, ref body } => Stmt::Block {
                label,
                body: body.hollow(),
            },
            Stmt::If {
                condition,
                label,
                ref then,
                ref otherwise,
            } => Stmt::If {
                condition,
                label,
                then: then.hollow(),
                otherwise: otherwise.hollow(),
            },
            Stmt::Loop {
                head,
                ref init,
                exit,
                ref body,
            } => Stmt::Loop {
                head,
                init: init.clone(),
                exit,
                body: body.hollow(),
            },
            _ => self.clone(),
        }
    }
}

impl Clone for Body {
    fn clone(&self) -> Self {
        let mut copy = self.hollow();
        let mut pending = vec![(self, &mut copy)];
        while let Some((from, to)) = pending.pop() {
            to.stmts = from.stmts.iter().map(Stmt::hollow).collect();
            let copies = to.stmts.iter_mut().flat_map(Stmt::bodies_mut);
            pending.extend(from.stmts.iter().flat_map(Stmt::bodies).zip(copies));
        }
        copy
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let mut pending = vec![std::mem::take(&mut self.body.stmts)];
        while let Some(mut stmts) = pending.pop() {
            pending.extend(
                stmts
                    .iter_mut()
                    .flat_map(Stmt::bodies_mut)
                    .map(|body| std::mem::take(&mut body.stmts)),
            );
        }
    }
}
