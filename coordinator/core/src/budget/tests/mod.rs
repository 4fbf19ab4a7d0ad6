mod providers;
mod shares;
