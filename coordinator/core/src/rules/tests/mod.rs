mod route;
mod stages;
