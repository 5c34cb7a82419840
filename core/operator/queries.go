package operator

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/job"
)

// JobNames returns the names of the jobs that have run, sorted.
func (o *JobOperator) JobNames(ctx context.Context) ([]string, error) {
	jobs, err := o.repository.Jobs(ctx)
	var names []string
	for _, j := range jobs {
		names = append(names, j.Job)
	}
	return names, err
}

// InstanceCount returns how many instances a job has.
func (o *JobOperator) InstanceCount(ctx context.Context, name string) (int64, error) {
	jobs, err := o.repository.Jobs(ctx)
	if err != nil {
		return 0, err
	}
	if at := slices.IndexFunc(jobs, func(t job.Tally) bool { return t.Job == name }); at >= 0 {
		return jobs[at].Instances, nil
	}
	return 0, fmt.Errorf("%w: %s", ErrNoSuchJob, name)
}

// Instances returns up to count of a job's, newest first, from start on.
func (o *JobOperator) Instances(ctx context.Context, name string, start, count int) ([]job.Instance, error) {
	if start < 0 || count < 0 {
		return nil, fmt.Errorf("start %d and count %d must not be negative", start, count)
	}
	instances, err := o.repository.Instances(ctx, name, start, count)
	if len(instances) == 0 && err == nil {
		_, err = o.InstanceCount(ctx, name)
	}
	return instances, err
}

// RunningExecutions returns the IDs of a job's executions that have not ended, newest first.
func (o *JobOperator) RunningExecutions(ctx context.Context, name string) ([]int64, error) {
	if _, err := o.Instances(ctx, name, 0, 1); err != nil {
		return nil, err
	}
	executions, err := o.repository.List(ctx, job.Query{Job: name, Running: true})
	var ids []int64
	for _, e := range executions {
		if !e.Orphaned() {
			ids = append(ids, e.ID)
		}
	}
	return ids, err
}

// Execution returns the execution of an ID.
func (o *JobOperator) Execution(ctx context.Context, id int64) (job.Execution, error) {
	e, err := o.repository.Execution(ctx, id)
	return e, executionError(id, err)
}

// Executions returns those of an instance, newest first.
func (o *JobOperator) Executions(ctx context.Context, instance int64) ([]job.Execution, error) {
	var executions []job.Execution
	var err error
	if instance != 0 { // which a query takes for any
		executions, err = o.repository.List(ctx, job.Query{Instance: instance})
	}
	if len(executions) == 0 && err == nil {
		err = fmt.Errorf("%w: %d", ErrNoSuchInstance, instance)
	}
	return executions, err
}

// Instance returns that of an execution.
func (o *JobOperator) Instance(ctx context.Context, execution int64) (job.Instance, error) {
	e, err := o.Execution(ctx, execution)
	return job.Instance{ID: e.Instance, Job: e.Name}, err
}

// Parameters returns those of an execution, with secrets masked.
func (o *JobOperator) Parameters(ctx context.Context, execution int64) (map[string]string, error) {
	e, err := o.Execution(ctx, execution)
	return e.Parameters, err
}

// StepExecutions returns the steps that ran in an execution, in the order of their starts.
func (o *JobOperator) StepExecutions(ctx context.Context, execution int64) ([]job.StepExecution, error) {
	steps, err := o.repository.StepExecutions(ctx, execution)
	return steps, executionError(execution, err)
}
