//! Wraps sled: every value is sealed with its key, and a panic in sled becomes an [`IndexFault`].

use std::{
    cell::Cell,
    fmt::Display,
    fs,
    io::ErrorKind,
    ops::{ControlFlow, RangeInclusive},
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    sync::Once,
};

use crate::{
    folder::FolderLock,
    seal::{seal, unseal},
};

/// Reads are mostly one pass in order, which gains nothing from a cache.
const CACHE_BYTES: u64 = 2 << 20;

/// Why the index cannot be trusted.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct IndexFault(String);

impl IndexFault {
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string())
    }
}

impl From<sled::Error> for IndexFault {
    fn from(cause: sled::Error) -> Self {
        match cause {
            // sled copies an error by putting its debug form in the message.
            sled::Error::Io(cause) if cause.kind() == ErrorKind::StorageFull => Self::new("the disk is full"),
            sled::Error::Io(cause) => Self::new(cause),
            _ => Self::new("sled finds it corrupt"),
        }
    }
}

pub struct Database {
    path: PathBuf,
    /// This is `None` once the database is closed.
    db: Option<sled::Db>,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self, IndexFault> {
        fs::create_dir_all(path).map_err(IndexFault::new)?;
        // Damage can also make sled abort the process or hang. That must not happen at every start.
        let marker = path.join("opening");
        if marker.exists() {
            return Err(IndexFault::new("the last attempt to open it never finished"));
        }
        wait_for_release(path);
        fs::write(&marker, []).map_err(IndexFault::new)?;
        // The background flusher would sync twice a second, for ever, data that the journal has already made safe.
        let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let database = Self { path: path.to_owned(), db: Some(contain(|| Ok(config.open()?))?) };
        fs::remove_file(marker).map_err(IndexFault::new)?;
        Ok(database)
    }

    /// Closes and opens sled, which sums up its own log only when it opens. That spares the next start a scan of all
    /// writes.
    pub fn reopen(&mut self) -> Result<(), IndexFault> {
        self.close();
        *self = Self::open(&self.path)?;
        Ok(())
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, IndexFault> {
        self.with(|db| db.get(key)?.map(|sealed| checked(key, &sealed).map(<[u8]>::to_vec)).transpose())
    }

    /// Visits keys and values in order.
    pub fn scan(
        &self,
        keys: RangeInclusive<Vec<u8>>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<ControlFlow<()>, IndexFault>,
    ) -> Result<(), IndexFault> {
        self.with(|db| {
            for entry in db.range(keys) {
                let (key, sealed) = entry?;
                if visit(&key, checked(&key, &sealed)?)?.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Writes all or nothing.
    pub fn write(&self, entries: Vec<(Vec<u8>, Vec<u8>)>) -> Result<(), IndexFault> {
        let mut batch = sled::Batch::default();
        for (key, value) in entries {
            batch.insert(key.as_slice(), seal(&key, &[&value]));
        }
        self.with(|db| Ok(db.apply_batch(batch)?))
    }

    fn with<T>(&self, work: impl FnOnce(&sled::Db) -> Result<T, IndexFault>) -> Result<T, IndexFault> {
        let db = self.db.as_ref().ok_or_else(|| IndexFault::new("it is closed"))?;
        contain(|| work(db))
    }

    fn close(&mut self) {
        if let Some(db) = self.db.take() {
            // Dropping flushes. If that fails the index lags, and the next start sees that.
            let _ = contain(|| Ok(db.flush().map(|_| drop(db))?));
            wait_for_release(&self.path);
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.close();
    }
}

fn checked<'a>(key: &[u8], sealed: &'a [u8]) -> Result<&'a [u8], IndexFault> {
    unseal(key, sealed).ok_or_else(|| IndexFault::new("a value does not match its checksum"))
}

/// Waits for sled's threads, which hold its lock for a moment after the last handle is gone.
fn wait_for_release(path: &Path) {
    drop(FolderLock::wait_for(&path.join("db")));
}

/// Runs `work`, and turns a panic into a fault without letting the process's panic hook report it as a crash.
fn contain<T>(work: impl FnOnce() -> Result<T, IndexFault>) -> Result<T, IndexFault> {
    thread_local!(static IS_CONTAINED: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match IS_CONTAINED.get() {
            true => tracing::debug!(%info, "sled panicked"),
            false => usual(info),
        }));
    });
    let outer = IS_CONTAINED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(outer);
    result.unwrap_or_else(|_| Err(IndexFault::new("sled panics on it")))
}
