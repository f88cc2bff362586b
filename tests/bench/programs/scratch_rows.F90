! SPDX-License-Identifier: GPL-2.0-only
! A transport sweep gives each thread a column of one scratch array, 7 energy groups long. FIXED pads the column.
#ifndef WORK
#define WORK 5
#endif
module sweep
  implicit none
  integer, parameter :: groups = 7, regions = 512
contains
  subroutine region_source(flux, sigma, scratch, total)
    real(8), intent(in) :: flux(groups), sigma(groups, groups)
    real(8), intent(inout) :: scratch(groups), total
    integer :: g, w
    do g = 1, groups
      scratch(g) = dot_product(sigma(:, g), flux)
    end do
    do w = 1, WORK
      do g = 1, groups
        total = total + exp(-w * scratch(g))
      end do
    end do
  end subroutine
end module
program scratch_rows
  use sweep
  use omp_lib
  implicit none
  real(8), allocatable :: scratch(:, :), flux(:, :), sigma(:, :)
  real(8) :: secs, finish, total
  integer(8) :: done
  integer :: r, me, missing
  character(32) :: text
  call get_environment_variable('RUN_S', text, status=missing)
  secs = 2
  if (missing == 0) read (text, *) secs
#ifdef FIXED
  allocate (scratch(groups + 25, 2))
#else
  allocate (scratch(groups, 2))
#endif
  allocate (flux(groups, regions), sigma(groups, groups))
  call random_number(flux)
  call random_number(sigma)
  done = 0
  total = 0
  finish = omp_get_wtime() + secs
  !$omp parallel num_threads(2) private(r, me) reduction(+:done, total)
  me = omp_get_thread_num() + 1
  do while (omp_get_wtime() < finish)
    do r = me, regions, 2
      call region_source(flux(:, r), sigma, scratch(:, me), total)
    end do
    done = done + regions / 2
  end do
  !$omp end parallel
  print '(i0, a, es10.3)', int(done / secs, 8), ' regions/s', total
end program
