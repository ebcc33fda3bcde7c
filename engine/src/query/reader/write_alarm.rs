//! Notices a write that leaves no other trace.
//!
//! A transaction that is rolled back restores the header. Before Linux 6.13, it also leaves the file's times
//! as they were if it falls in the same clock tick as the write before it.

pub use platform::WriteAlarm;

#[cfg(target_os = "linux")]
mod platform {
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::sync::LazyLock;

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    /// One serves the whole worker, which reads one file at a time, because closing one takes milliseconds.
    static EVENTS: LazyLock<Option<OwnedFd>> =
        LazyLock::new(|| inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok());

    pub struct WriteAlarm {
        events: &'static OwnedFd,
        watch: i32,
    }

    impl WriteAlarm {
        /// `None` if the system has none to spare.
        pub fn set(path: &Path) -> Option<Self> {
            let events = EVENTS.as_ref()?;
            // These are the events of earlier alarms.
            while rustix::io::read(events, &mut [0; 1024]).is_ok_and(|bytes| bytes > 0) {}
            Some(Self { events, watch: inotify::add_watch(events, path, WatchFlags::MODIFY).ok()? })
        }

        pub fn has_rung(&self) -> bool {
            rustix::io::ioctl_fionread(self.events).is_ok_and(|bytes| bytes > 0)
        }
    }

    impl Drop for WriteAlarm {
        fn drop(&mut self) {
            let _ = inotify::remove_watch(self.events, self.watch);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub enum WriteAlarm {}

    impl WriteAlarm {
        pub fn set(_path: &std::path::Path) -> Option<Self> {
            None
        }

        pub fn has_rung(&self) -> bool {
            match *self {}
        }
    }
}
