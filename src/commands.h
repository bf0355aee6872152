/* The commands of `ising`. Each takes the arguments from its own name on, as main() would, and
 * returns an exit_status. */
#ifndef ISING_COMMANDS_H
#define ISING_COMMANDS_H

int command_run(int argc, char **argv);
int command_summary(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_analyze(int argc, char **argv);
int command_collect(int argc, char **argv);
int command_export(int argc, char **argv);
int command_audit(int argc, char **argv);

#endif
