mod found;
mod undone;
