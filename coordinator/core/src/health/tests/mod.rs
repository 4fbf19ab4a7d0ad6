mod survey;
mod sweep;
