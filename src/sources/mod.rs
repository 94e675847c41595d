pub mod agentmux;
pub mod folders;
